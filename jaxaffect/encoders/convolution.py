"""A convolution with PyTorch's padding, and gradients that are fast on CPUs too.

XLA's CPU kernels for a convolution's gradients are several times slower than its matrix products and its forward
convolution. On CPUs, and only in this file, the gradients are therefore made of those two.
"""

import functools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

Maps = Float[Array, "batch h w channels"]
Kernel = Float[Array, "size size inputs outputs"]


def convolve(x: Maps, kernel: Kernel, stride: int) -> Maps:
    """Pads each side by half the kernel, whose size is odd."""
    if len(kernel) > 1:
        return _spatial(x, kernel, stride)
    x = x[:, ::stride, ::stride]
    return (_rows(x) @ kernel[0, 0]).reshape(*x.shape[:-1], -1)


def _native(x: Maps, kernel: Kernel, stride: int) -> Maps:
    padding = [(len(kernel) // 2,) * 2] * 2
    return jax.lax.conv_general_dilated(x, kernel, (stride,) * 2, padding, dimension_numbers=("NHWC", "HWIO", "NHWC"))


@functools.partial(jax.jit, static_argnums=0)  # So that a deep network traces each distinct shape once.
def _gradients(stride: int, inputs: tuple[Maps, Kernel], dy: Maps) -> tuple[Maps, Kernel]:
    def native(x: Maps, kernel: Kernel, dy: Maps) -> tuple[Maps, Kernel]:
        return jax.vjp(functools.partial(_native, stride=stride), x, kernel)[1](dy)

    def cpu(x: Maps, kernel: Kernel, dy: Maps) -> tuple[Maps, Kernel]:
        return _input_gradient(x, kernel, dy, stride), _kernel_gradient(x, len(kernel), dy, stride)

    return jax.lax.platform_dependent(*inputs, dy, cpu=cpu, default=native)


_spatial = jax.custom_vjp(_native, nondiff_argnums=(2,))
_spatial.defvjp(lambda x, kernel, stride: (_native(x, kernel, stride), (x, kernel)), _gradients)


def _input_gradient(x: Maps, kernel: Kernel, dy: Maps, stride: int) -> Maps:
    """A convolution with the mirrored kernel, once zeros stand where the stride skipped."""
    gaps = [(0, (side - 1) % stride, stride - 1) for side in x.shape[1:3]]
    spread = jax.lax.pad(dy, jnp.zeros((), dy.dtype), [(0, 0, 0), *gaps, (0, 0, 0)])
    return _native(spread, kernel[::-1, ::-1].swapaxes(2, 3), 1)


def _kernel_gradient(x: Maps, size: int, dy: Maps, stride: int) -> Kernel:
    """One matrix product of each input pixel's neighbours with the output's gradient."""
    inputs, outputs = x.shape[-1], dy.shape[-1]
    across = _neighbours(x, 2, size, stride)
    if stride > 1:
        return (_rows(_neighbours(across, 1, size, stride)).T @ _rows(dy)).reshape(size, size, inputs, outputs)
    # Taking the vertical neighbours of `dy` instead copies the maps 3 + 3 times, not 3 x 3.
    product = _rows(across).T @ _rows(_neighbours(dy, 1, size, 1))
    return product.reshape(size, inputs, size, outputs).transpose(2, 0, 1, 3)[::-1]


def _neighbours(x: Maps, axis: int, size: int, stride: int) -> Float[Array, "batch h w size*channels"]:
    padded = jnp.pad(x, [(size // 2 * (n == axis),) * 2 for n in range(4)])
    shifted = [jax.lax.slice_in_dim(padded, n, n + x.shape[axis], stride, axis) for n in range(size)]
    return jnp.concatenate(shifted, axis=-1)


def _rows(x: Maps) -> Float[Array, "pixels channels"]:
    return x.reshape(-1, x.shape[-1])
