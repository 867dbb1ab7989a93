"""Takes the trainer's real step, and keeps its gradients to look at."""

import jax
import optax
from jax.sharding import Mesh

from jaxaffect.axis import AXIS
from jaxaffect.training.parallel import compile_step, initial_state, step_arguments
from jaxaffect.training.step import Step, split


def keep_gradients(scalars):
    """An optimiser whose state is the last gradient."""
    zeros = optax.tree.zeros_like
    return optax.GradientTransformation(zeros, lambda grads, state, params: (zeros(grads), grads))


def take_step(model, loss, scalars, batch, optimizer=keep_gradients):
    """The compiled step, the new state and the metrics, on as many devices as the batch has shares."""
    mesh, (graph, weights) = Mesh(jax.devices()[: len(batch.labels)], (AXIS,)), split(model)
    step, state = compile_step(Step(graph, loss, optimizer), mesh), initial_state(weights, optimizer(scalars), mesh)
    return step, *step(state, batch, *step_arguments(0, 0, scalars))
