"""What can be checked of GPUs and TPUs without one."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

import jaxcausvsr.objective
import jaxced.objective
from jaxaffect.data.examples import Example
from jaxaffect.data.packing import Grid
from jaxaffect.data.sampling import Shares
from jaxaffect.data.views import WHOLE
from jaxaffect.encoders.backbones import Backbone
from jaxaffect.encoders.bert import Bert, BertShape
from jaxaffect.encoders.dropout import NO_DROPOUT, Dropout
from jaxaffect.encoders.layers import SelfAttention
from jaxaffect.encoders.preprocessing import IMAGENET
from jaxaffect.encoders.resnet import ResNetShape
from jaxaffect.training.devices import configure, data_mesh
from jaxaffect.training.optimizers import adamw
from jaxaffect.training.parallel import compile_step, step_arguments
from jaxaffect.training.step import Step, TrainState, split
from jaxcausvsr import inputs as images
from jaxcausvsr.model import CausVsr
from jaxcausvsr.settings import Settings as CausVsrSettings
from jaxced.inputs import Batcher, Shape
from jaxced.model import Ced
from jaxced.posts import Post
from jaxced.settings import Settings as CedSettings


def ced(dtype, remat):
    settings, shape = CedSettings(remat=remat), BertShape(50, 32, 2, 4, 64, 32, 1, 1e-5, 0)

    def model():
        rngs = nnx.Rngs(0)
        inner = Ced(Bert(shape, dtype, rngs), 8, 3, heads=4, in_place=False, dtype=dtype, rngs=rngs)
        return configure(jaxced.objective.Debiased(inner, 32, rngs), settings)

    batch = Batcher(True, lambda pictures: {}, (5, 8)).batch([[Post((1, 2, 3), (1, 2))]] * 4, Shape(2, Grid(1, 8), 2))
    loss = jaxced.objective.Objective.of(settings)
    return model, loss, jaxced.objective.scalars_at(settings, 1, 0), batch


def causvsr(dtype, remat):
    settings, backbone = CausVsrSettings(remat=remat), Backbone(ResNetShape("res2net", (2, 1, 1, 1), True), IMAGENET)

    def model():
        return configure(CausVsr(backbone.build(None, dtype), backbone.widths, IMAGENET, 3, settings, dtype), settings)

    batch = images.Batcher(64, None).batch([(Example("", ""), WHOLE)], [0], Shares(4), 2, regions=True)
    return model, jaxcausvsr.objective.objective, jaxcausvsr.objective.scalars_at(settings, 1, 1, 0), batch


@pytest.mark.parametrize(("platform", "dtype", "remat"), [("cuda", jnp.float32, False), ("tpu", jnp.bfloat16, True)])
@pytest.mark.parametrize(
    ("method", "collectives"), [(ced, {"all_reduce", "all_gather", "reduce_scatter"}), (causvsr, {"all_reduce"})]
)
def test_the_step_lowers_with_its_collectives_and_no_callback(method, collectives, platform, dtype, remat):
    model, loss, scalars, batch = method(dtype, remat)
    graph, weights = split(nnx.eval_shape(model))
    state = TrainState(weights, jax.eval_shape(adamw(scalars).init, weights.params))
    step = compile_step(Step(graph, loss, adamw), data_mesh())
    exported = jax.export.export(step, platforms=[platform])(state, batch, *step_arguments(0, 0, scalars))
    text = exported.mlir_module()
    assert set(re.findall(r"stablehlo\.(all_\w+|reduce_scatter|collective_\w+)", text)) == collectives
    assert not re.search(r"custom_call @\w*callback|stablehlo\.(infeed|outfeed|send|recv)\b", text)
    assert (exported.nr_devices, "bf16" in text, "optimization_barrier" in text) == (4, remat, remat)
    assert {aval.dtype.name for aval in exported.out_avals} == {"float32", "int32"}
    assert ("precision = [DEFAULT" not in text) or dtype == jnp.bfloat16


def test_the_fused_kernel_is_asked_only_where_it_gives_the_same(monkeypatch):
    """XLA's implementation of the same function stands in for cuDNN's."""
    calls, attend = [], jax.nn.dot_product_attention

    def stand_in(*arrays, mask, implementation):
        calls.append(implementation)
        return attend(*arrays, mask=mask)

    monkeypatch.setattr(jax.nn, "dot_product_attention", stand_in)
    layer, x = SelfAttention(16, 2, jnp.bfloat16, nnx.Rngs(0)), nnx.Rngs(1).normal((12, 16))
    segments = np.array([[1, 1, 1, 2, 2, 0]] * 2)
    mask, dropout = (segments[:, :, None] == segments[:, None])[:, None], Dropout(jax.random.key(0), 0.5)
    plain = layer(x, 2, mask)
    layer.has_fused_kernel = True
    layer(x, 2, mask, dropout)
    assert calls == []
    layer.drops_weights = False
    for given in (NO_DROPOUT, dropout):
        np.testing.assert_allclose(layer(x, 2, mask, given).astype(float), plain.astype(float), atol=0.03)
    assert calls == ["cudnn"] * 2
