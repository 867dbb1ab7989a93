"""Optimisers whose rates are traced values, and the schedules that supply them."""

from typing import Any

import jax
import jax.numpy as jnp
import optax

from jaxaffect.training.step import Scalars, Tree


def adamw(scalars: Scalars) -> optax.GradientTransformation:
    """AdamW after clipping. Biases and normalisation scales do not decay."""
    return optax.chain(
        _clip(scalars["max_grad_norm"]),
        optax.scale_by_adam(),
        optax.add_decayed_weights(scalars["weight_decay"], lambda params: jax.tree.map(lambda p: p.ndim > 1, params)),
        _descend(scalars["learning_rate"], scalars["head_rate_multiplier"]),
    )


def sgd(scalars: Scalars) -> optax.GradientTransformation:
    """SGD with a momentum of 0.9. As in PyTorch, every weight decays, by way of its gradient."""
    return optax.chain(
        optax.add_decayed_weights(scalars["weight_decay"]),
        optax.trace(0.9),
        _descend(scalars["learning_rate"], scalars["head_rate_multiplier"]),
    )


def _clip(max_norm: Any) -> optax.GradientTransformation:
    """As `optax.clip_by_global_norm`, but by one factor, which XLA fuses into the update instead of storing."""

    def clip(grads: Tree, params: Tree) -> Tree:
        return optax.tree.scale(jnp.minimum(1, max_norm / optax.tree.norm(grads)), grads)

    return optax.stateless(clip)


def _descend(rate: Any, head_multiplier: Any) -> optax.GradientTransformation:
    """Pretrained weights lie under an attribute named `encoder`. All others are the head, which may learn faster."""

    def scale(path: tuple[Any, ...], update: jax.Array) -> jax.Array:
        pretrained = any(part.key == "encoder" for part in path)
        return update * -(rate if pretrained else rate * head_multiplier)

    def descend(updates: Tree, params: Tree) -> Tree:
        return jax.tree.map_with_path(scale, updates)

    return optax.stateless(descend)


def linear_schedule(step: int, steps: int, warmup: float) -> float:
    """The share of the peak rate at a step counted from 0: up over the `warmup` share of the run, then down."""
    rising = int(warmup * steps)
    return (step + 1) / (rising + 1) if step < rising else (steps - step) / (steps - rising)
