"""ResNet and Res2Net against timm."""

import dataclasses
import functools
import json

import jax
import numpy as np
import pytest
import timm
import torch
from flax import nnx
from jax.sharding import Mesh
from jax.sharding import PartitionSpec as P
from timm.models._hub import save_for_hf

from jaxaffect.axis import AXIS
from jaxaffect.encoders import convolution
from jaxaffect.encoders.backbones import Backbone
from jaxaffect.encoders.features import freeze
from jaxaffect.encoders.untrained import write_tiny_vit
from jaxaffect.errors import UserError
from jaxaffect.training.step import Weights, merge, split

PIXELS = np.random.default_rng(0).standard_normal((4, 67, 45, 3))


def save_random(name, folder):
    """timm starts each branch's last scale at zero, which would hide the branch. Here everything is random."""
    torch.manual_seed(0)
    model = timm.create_model(name)
    for key, tensor in model.state_dict().items():
        if tensor.ndim == 1:
            low, high = (
                (0.5, 1.5) if key.endswith("running_var") else (0.3, 0.7) if key.endswith("weight") else (-0.2, 0.2)
            )
            tensor.uniform_(low, high)
    save_for_hf(model, folder, safe_serialization=True)
    return model


def timm_stages(model, pixels):
    return model.forward_intermediates(torch.tensor(pixels).permute(0, 3, 1, 2), indices=4, intermediates_only=True)


def assert_close(ours, theirs, relative, name=""):
    theirs = theirs.detach().numpy()
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=relative * np.abs(theirs).max(), err_msg=name)


def assert_stages_match(folder, reference, pixels):
    backbone, weights = Backbone.find(str(folder), pretrained=True)
    ours = freeze(backbone.build(weights, np.float32), lambda model, x: model.stages(x))(pixels)
    for stage, theirs in zip(ours, timm_stages(reference.eval(), pixels), strict=True):
        assert_close(stage, theirs.permute(0, 2, 3, 1), 1e-4)


@pytest.mark.parametrize(
    "name",
    ["res2net101d", *(pytest.param(name, marks=pytest.mark.slow) for name in ("res2net50_26w_4s", "resnet18d"))],
)
def test_stages_in_evaluation_at_an_odd_size(tmp_path, name):
    assert_stages_match(tmp_path, save_random(name, tmp_path), PIXELS[:2].astype(np.float32))


@pytest.mark.parametrize(
    "name", ["timm/resnet18.a1_in1k", pytest.param("timm/resnet50.a1_in1k", marks=pytest.mark.slow)]
)
def test_real_resnets(download, name):
    folder, pixels = download(name), np.random.default_rng(0).standard_normal((1, 224, 224, 3), np.float32)
    assert_stages_match(folder, timm.create_model(f"local-dir:{folder}", pretrained=True), pixels)


@pytest.mark.parametrize("name", ["resnet18", pytest.param("res2net101d", marks=pytest.mark.slow)])
def test_training_over_two_devices_in_float64(tmp_path, name):
    """Stages, gradients and running statistics equal timm's on the whole batch."""
    reference = save_random(name, tmp_path).double().train()
    expected = timm_stages(reference, PIXELS)
    sum(stage.sin().sum() for stage in expected).backward()

    with jax.enable_x64():
        backbone, folder = Backbone.find(str(tmp_path), pretrained=True)
        graph, weights = split(backbone.build(folder, np.float64))
        weights = jax.tree.map(lambda array: np.asarray(array, np.float64), weights)

        def loss(params, buffers, pixels):
            model = merge(graph, Weights(params, buffers))
            stages = model.stages(pixels)
            return sum(jax.numpy.sin(stage).sum() for stage in stages), (stages, split(model)[1].buffers)

        def step(weights, pixels):
            grads, (stages, buffers) = jax.grad(loss, has_aux=True)(*weights, pixels)
            return stages, jax.lax.psum(grads, AXIS), buffers

        specs = {"in_specs": (P(), P(AXIS)), "out_specs": (P(AXIS), P(), P()), "check_vma": False}
        mapped = jax.shard_map(step, mesh=Mesh(jax.devices()[:2], (AXIS,)), **specs)
        stages, grads, buffers = jax.device_get(jax.jit(mapped)(weights, PIXELS))

    for ours, theirs in zip(stages, expected, strict=True):
        assert_close(ours, theirs.permute(0, 2, 3, 1), 1e-9)
    for path, ours in nnx.traversals.flatten_mapping(grads).items():
        theirs = reference.get_parameter(backbone.names.theirs(path)).grad
        assert_close(ours, theirs.permute(2, 3, 1, 0) if theirs.ndim == 4 else theirs, 1e-7, str(path))
    for path, ours in nnx.traversals.flatten_mapping(buffers).items():
        assert_close(ours, reference.get_buffer(backbone.names.theirs(path)), 1e-9, str(path))


@pytest.mark.parametrize(("size", "stride"), [(1, 1), (1, 2), (3, 1), (3, 2), (7, 2)])
def test_the_cpu_convolution_equals_the_one_for_accelerators(size, stride):
    rng = np.random.default_rng(0)
    x, kernel = rng.standard_normal((2, 9, 8, 3), np.float32), rng.standard_normal((size, size, 3, 5), np.float32)
    cpu, native = (
        jax.value_and_grad(lambda x, k, form=form: jax.numpy.sin(0.1 * form(x, k, stride)).sum(), (0, 1))(x, kernel)
        for form in (convolution.convolve, convolution._native)
    )
    jax.tree.map(functools.partial(np.testing.assert_allclose, atol=1e-4), cpu, native)
    traced = jax.jit(jax.grad(lambda k: convolution.convolve(x, k, stride).sum())).trace(kernel)
    assert ("stablehlo.convolution" in traced.lower(lowering_platforms=("cuda",)).as_text()) == (size > 1)


@pytest.mark.parametrize("name", ["timm/res2net50d.in1k", "vit"])
def test_any_backbone_gives_four_stages_at_any_size(tmp_path, name):
    backbone, weights = Backbone.find(str(write_tiny_vit(tmp_path)) if name == "vit" else name, pretrained=False)
    assert weights is None
    assert Backbone.from_json(json.loads(json.dumps(dataclasses.asdict(backbone)))) == backbone

    def stages():
        model = backbone.build(None, np.float32)
        model.eval()
        return model.stages(jax.numpy.zeros((1, 75, 75, 3)))

    assert [s.shape[1:] for s in jax.eval_shape(stages)] == [backbone.stage_shape(n, 75) for n in (1, 2, 3, 4)]


def test_an_unknown_architecture(tmp_path):
    (tmp_path / "config.json").write_text('{"architecture": "resnext50_32x4d"}')
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(UserError, match="is not supported"):
        Backbone.find(str(tmp_path), pretrained=True)
