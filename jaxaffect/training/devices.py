"""The devices, their shares of a batch, and the precision that they compute in."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.sharding import Mesh
from jax.typing import DTypeLike

from jaxaffect.axis import AXIS
from jaxaffect.data.sampling import Shares
from jaxaffect.errors import UserError
from jaxaffect.messages import say
from jaxaffect.training.settings import TrainerSettings

DEVICE_FILES = Path("/dev")


def data_mesh() -> Mesh:
    """The devices of all processes along one axis, with each process's side by side."""
    return Mesh(np.array(sorted(jax.devices(), key=lambda device: (device.process_index, device.id))), (AXIS,))


def point_out_unused_gpu() -> None:
    """Unless the user has chosen the platform."""
    if (
        not jax.config.values["jax_platforms"]
        and jax.default_backend() == "cpu"
        and any(DEVICE_FILES.glob("nvidia[0-9]*"))
    ):
        say(
            "This machine has an NVIDIA GPU that JAX cannot see, so the CPU is used. Run `pip install 'jax[cuda13]'`, "
            "or 'jax[cuda12]' if the driver is older than 580, and check CUDA_VISIBLE_DEVICES."
        )


def shares_of(mesh: Mesh, accumulate: int = 1) -> Shares:
    """Each device takes `accumulate` shares, one after another."""
    local = [n for n, device in enumerate(mesh.devices.flat) if device.process_index == jax.process_index()]
    return Shares(mesh.size * accumulate, slice(local[0] * accumulate, (local[-1] + 1) * accumulate))


def check_batch_size(batch_size: int, devices: int, accumulate: int) -> None:
    if spare := -batch_size % (devices * accumulate):
        sharers = f"{devices} devices" + f", with accumulate={accumulate}," * (accumulate > 1)
        raise UserError(
            f"batch_size: {sharers} cannot share {batch_size} examples evenly. "
            f"Use a multiple of {devices * accumulate}, such as --config.batch_size={batch_size + spare}."
        )


def compute_dtype(precision: str) -> DTypeLike:
    """`auto` is bfloat16 on TPUs and on NVIDIA GPUs from Ampere on, and float32 elsewhere."""
    if precision == "auto":
        precision = "bfloat16" if jax.default_backend() == "tpu" or _is_ampere_or_later() else "float32"
    return jnp.dtype(precision)


def configure(model: nnx.Module, settings: TrainerSettings) -> nnx.Module:
    """Tells the layers that have such attributes how to compute."""
    model.set_attributes(
        remat=settings.remat,
        has_fused_kernel=settings.attention != "plain" and _is_ampere_or_later(),
        drops_weights=settings.attention != "fused" and settings.dropout > 0,
        raise_if_not_found=False,
    )
    return model


def _is_ampere_or_later() -> bool:
    device = jax.local_devices()[0]
    nvidia = device.platform == "gpu" and "cuda" in device.client.platform_version.lower()
    return nvidia and float(device.compute_capability) >= 8
