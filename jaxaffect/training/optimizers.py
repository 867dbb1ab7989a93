"""Optimisers whose rates are traced values, and the schedules that supply them."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from jaxaffect.training.settings import TrainerSettings
from jaxaffect.training.step import Optimizer, Scalars, TrainState, Tree, Weights


def adamw(scalars: Scalars) -> optax.GradientTransformation:
    """AdamW after clipping. Biases and normalisation scales do not decay."""
    return optax.chain(
        _clip(scalars["max_grad_norm"]),
        optax.scale_by_adam(),
        optax.add_decayed_weights(scalars["weight_decay"], lambda params: jax.tree.map(lambda p: p.ndim > 1, params)),
        _descend(scalars),
    )


def sgd(scalars: Scalars) -> optax.GradientTransformation:
    """SGD with a momentum of 0.9. As in PyTorch, every weight decays, by way of its gradient."""
    return optax.chain(optax.add_decayed_weights(scalars["weight_decay"]), optax.trace(0.9), _descend(scalars))


class AveragedState(NamedTuple):
    inner: Tree
    average: Tree


@dataclasses.dataclass(frozen=True)
class Averaged:
    """An optimiser that also keeps a moving average of the parameters."""

    inner: Optimizer

    def __call__(self, scalars: Scalars) -> optax.GradientTransformation:
        inner = self.inner(scalars)

        def update(grads: Tree, state: Any, params: Tree) -> tuple[Tree, AveragedState]:
            updates, inner_state = inner.update(grads, state.inner, params)
            latest = optax.apply_updates(params, updates)
            average = optax.incremental_update(latest, state.average, scalars["averaging_rate"])
            return updates, AveragedState(inner_state, average)

        return optax.GradientTransformation(
            lambda params: AveragedState(inner.init(params), optax.tree.zeros_like(params)), update
        )


def weights_to_use(state: TrainState) -> Weights:
    """Those that are validated and kept: the average, if there is one."""
    if isinstance(state.optimizer, AveragedState):
        return state.weights._replace(params=state.optimizer.average)
    return state.weights


def optimizer_scalars(settings: TrainerSettings, steps: int, step: int, share_of_rate: float) -> Scalars:
    """What the optimisers take at a step counted from 0. Until it has enough steps, the average is a plain mean."""
    constant = {name: getattr(settings, name) for name in ("head_rate_multiplier", "layer_decay", "weight_decay")}
    looks_back = min(max(settings.averaging * steps, 1), step + 1)
    return constant | {"learning_rate": settings.learning_rate * share_of_rate, "averaging_rate": 1 / looks_back}


def linear_schedule(step: int, steps: int, warmup: float) -> float:
    """The share of the peak rate at a step counted from 0: up over the `warmup` share of the run, then down."""
    rising = int(warmup * steps)
    return (step + 1) / (rising + 1) if step < rising else (steps - step) / (steps - rising)


def _clip(max_norm: Any) -> optax.GradientTransformation:
    """As `optax.clip_by_global_norm`, but by one factor, which XLA fuses into the update instead of storing."""

    def clip(grads: Tree, params: Tree) -> Tree:
        return optax.tree.scale(jnp.minimum(1, max_norm / optax.tree.norm(grads)), grads)

    return optax.stateless(clip)


def _descend(scalars: Scalars) -> optax.GradientTransformation:
    """Pretrained weights lie under an attribute named `encoder`. All others are the head, which may learn faster.

    The encoder's last layer has the full rate, and each before it less. What lies outside its `layers` comes first.
    """

    def descend(updates: Tree, params: Tree) -> Tree:
        leaves, structure = jax.tree.flatten_with_path(updates)
        paths = [[part.key for part in path] for path, _ in leaves]
        depths = [_depth(path) if "encoder" in path else None for path in paths]
        last = max(depth or 0 for depth in depths)
        factors = {
            d: scalars["head_rate_multiplier"] if d is None else scalars["layer_decay"] ** (last - d) for d in depths
        }
        rates = {depth: -scalars["learning_rate"] * factor for depth, factor in factors.items()}
        return jax.tree.unflatten(structure, [x * rates[depth] for (_, x), depth in zip(leaves, depths, strict=True)])

    return optax.stateless(descend)


def _depth(path: list[Any]) -> int:
    name, *inside = path[path.index("encoder") + 1 :]
    return inside[0] + 1 if name == "layers" and inside and isinstance(inside[0], int) else 0
