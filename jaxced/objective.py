"""CED's objective (section III-E), for any module that returns a representation and logits."""

import dataclasses
from typing import Self

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from jaxaffect.axis import AXIS
from jaxaffect.encoders.dropout import Dropout
from jaxaffect.training.means import share_of_mean
from jaxaffect.training.optimizers import linear_schedule, optimizer_scalars
from jaxaffect.training.step import Metrics, Scalars
from jaxced.batch import Batch
from jaxced.counterfactuals import Judged, classification_losses, pair_losses
from jaxced.losses import Samples, contrastive_loss
from jaxced.settings import Settings

PROJECTION_WIDTH = 128


class Debiased(nnx.Module):
    """Pairs a model, called as `model(batch, dropout)`, with the projection ψ that only training uses."""

    def __init__(self, model: nnx.Module, width: int, rngs: nnx.Rngs) -> None:
        self.model = model
        self.hidden = nnx.Linear(width, width, rngs=rngs)
        self.projection = nnx.Linear(width, PROJECTION_WIDTH, rngs=rngs)

    def project(self, h: Float[Array, "batch width"]) -> Float[Array, "batch projection"]:
        z = self.projection(jax.nn.relu(self.hidden(h)))
        return z * jax.lax.rsqrt(jnp.square(z).sum(axis=-1, keepdims=True) + 1e-12)


@dataclasses.dataclass(frozen=True)
class Objective:
    """It holds only what shapes the program, so runs that differ in λ or τ share one."""

    adaptive: bool
    bounded: bool

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.adaptive, settings.contrast_form == "bounded")

    def __call__(self, debiased: Debiased, batch: Batch, key: PRNGKeyArray, scalars: Scalars) -> tuple[Array, Metrics]:
        """This device's share of L = L_s + λ L_c (eq. 12). Its anchors meet the samples of every device."""
        h, logits = debiased.model(batch, Dropout(key, scalars["dropout"]))
        h, real = h.astype(jnp.float32), batch.labels >= 0
        assert batch.lineage, "a training batch has it"
        judged = Judged(logits.astype(jnp.float32), batch.labels, *batch.lineage)
        weighing = scalars["counterfactual_weight"], scalars["soft_labels"], scalars["balance_shift"]
        classification = share_of_mean(classification_losses(judged, *weighing), real)  # L_s
        pairs = share_of_mean(*pair_losses(judged, jax.lax.all_gather(judged, AXIS, tiled=True)))

        ids = jax.lax.axis_index(AXIS) * len(h) + jnp.arange(len(h))
        anchors = Samples(h, debiased.project(h), batch.labels, ids)
        everyone, temperature = jax.lax.all_gather(anchors, AXIS, tiled=True), scalars["temperature"]
        losses = contrastive_loss(anchors, everyone, temperature, adaptive=self.adaptive, bounded=self.bounded)
        contrast = share_of_mean(*losses)

        return classification + scalars["contrast_weight"] * contrast + scalars["pair_weight"] * pairs, {
            "classification_loss": classification,
            "contrastive_loss": contrast,
            "pair_loss": pairs,
            "accuracy": share_of_mean(logits.argmax(axis=-1) == batch.labels, real),
            "examples": real.sum(),
        }


def scalars_at(settings: Settings, steps: int, step: int, balance_shift: ArrayLike = 0.0) -> Scalars:
    """The values that the objective and the optimiser take at run time."""
    constant = ("contrast_weight", "temperature", "soft_labels", "dropout", "max_grad_norm")
    early = step < settings.counterfactuals_until * steps
    return {
        **{name: getattr(settings, name) for name in constant},
        **{name: getattr(settings, name) * early for name in ("counterfactual_weight", "pair_weight")},
        **optimizer_scalars(settings, steps, step, linear_schedule(step, steps, settings.warmup)),
        "balance_shift": balance_shift * settings.restore_balance,
    }
