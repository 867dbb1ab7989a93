"""CausVSR's objective (eq. 10), and its schedule."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from jaxaffect.encoders.dropout import Dropout
from jaxaffect.training.means import cross_entropy, share_of_mean
from jaxaffect.training.optimizers import linear_schedule, optimizer_scalars
from jaxaffect.training.step import Metrics, Scalars
from jaxcausvsr.inputs import Batch
from jaxcausvsr.losses import surface_normal_loss
from jaxcausvsr.model import CausVsr, Outputs, Perceived, of_class, resize
from jaxcausvsr.settings import Settings

WARMUP, MAX_GRAD_NORM = 0.1, 1.0  # For AdamW.


def objective(model: CausVsr, batch: Batch, key: PRNGKeyArray, scalars: Scalars) -> tuple[Array, Metrics]:
    """This device's share of L_F = λ1 L_PCT + λ2 L_SNL + λ3 L_CLS, or of the terms that its variant has."""
    outputs, real = model(batch.inputs, Dropout(key, scalars["dropout"])), batch.labels >= 0
    terms = {"classification": cross_entropy(outputs.logits, batch.labels)}
    if model.perception and (perceived := outputs.perceived):
        terms["perception"] = cross_entropy(perceived.scores, batch.labels)
        if model.perception.gcem:
            truth = _true_map(outputs, perceived, batch)
            terms["normal"] = share_of_mean(surface_normal_loss(perceived.sentiment_map, truth), real)
            model.perception.gcem.update(perceived.features, batch.labels)
    loss = jnp.array([scalars[f"{name}_weight"] * term for name, term in terms.items()]).sum()
    accuracy = share_of_mean(outputs.logits.argmax(axis=-1) == batch.labels, real)
    return loss, {f"{name}_loss": term for name, term in terms.items()} | {"accuracy": accuracy, "examples": real.sum()}


def _true_map(outputs: Outputs, perceived: Perceived, batch: Batch) -> Array:
    """The data's region map where there is one, or else the final classifier's map of the true class."""
    size = perceived.sentiment_map.shape[1:]
    activation = jax.lax.stop_gradient(resize(of_class(outputs.activations, batch.labels.clip(0)), size))
    return jnp.where(batch.has_region[:, None, None], resize(batch.regions / 255, size), activation)


def scalars_at(settings: Settings, steps: int, steps_per_epoch: int, step: int) -> Scalars:
    """The values that the objective and the optimiser take at run time."""
    if settings.optimizer == "sgd":
        share = 0.1 ** (step // (settings.epochs_per_drop * steps_per_epoch))
    else:
        share = linear_schedule(step, steps, WARMUP)
    constant = ("perception_weight", "normal_weight", "classification_weight", "dropout")
    rates = optimizer_scalars(settings, steps, step, share)
    return {**{name: getattr(settings, name) for name in constant}, **rates, "max_grad_norm": MAX_GRAD_NORM}
