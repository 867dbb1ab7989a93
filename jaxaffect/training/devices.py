"""The devices and the precision that they compute in."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh
from jax.typing import DTypeLike

from jaxaffect.axis import AXIS
from jaxaffect.errors import UserError


def data_mesh(batch_size: int | None = None) -> Mesh:
    """All local devices along one axis."""
    devices = jax.local_devices()
    if batch_size and batch_size % len(devices):
        raise UserError(
            f"batch_size: {len(devices)} devices cannot share {batch_size} examples evenly. "
            f"Use a multiple, such as --config.batch_size={batch_size + -batch_size % len(devices)}."
        )
    return Mesh(np.array(devices), (AXIS,))


def compute_dtype(precision: str) -> DTypeLike:
    """`auto` is bfloat16 on TPUs and on NVIDIA GPUs from Ampere on, and float32 elsewhere."""
    if precision == "auto":
        device = jax.local_devices()[0]
        ampere = "NVIDIA" in device.device_kind and float(getattr(device, "compute_capability", 0)) >= 8
        precision = "bfloat16" if device.platform == "tpu" or ampere else "float32"
    return jnp.dtype(precision)
