"""A convolution with PyTorch's padding, followed by batch normalisation over the global batch.

XLA's CPU convolutions are several times slower than its matrix products, above all in their gradients. On CPUs, and
only in this file, a convolution is therefore a matrix product over each pixel's neighbours.
"""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jaxaffect.axis import AXIS

Maps = Float[Array, "batch h w channels"]
Kernel = Float[Array, "size size inputs outputs"]


class ConvNorm(nnx.Module):
    """Until `eval()` is called, it must run under the `data` axis, over which it takes its statistics."""

    def __init__(self, inputs: int, outputs: int, size: int, stride: int, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.stride, self.dtype = stride, dtype
        self.use_running_average = False
        initial = nnx.initializers.variance_scaling(2.0, "fan_out", "normal")
        self.kernel = nnx.Param(initial(rngs.params(), (size, size, inputs, outputs)))
        self.scale, self.bias = nnx.Param(jnp.ones(outputs)), nnx.Param(jnp.zeros(outputs))
        self.mean, self.variance = nnx.BatchStat(jnp.zeros(outputs)), nnx.BatchStat(jnp.ones(outputs))

    def __call__(self, x: Maps) -> Maps:
        y = convolve(x.astype(self.dtype), self.kernel[...].astype(self.dtype), self.stride)
        pixels = y.reshape(-1, y.shape[-1]).astype(self.mean.dtype)
        mean, variance = self.mean[...], self.variance[...]
        if not self.use_running_average:
            mean, variance = self._observe(pixels)
        pixels = (pixels - mean) * (self.scale * jax.lax.rsqrt(variance + 1e-5)) + self.bias
        return pixels.reshape(y.shape).astype(self.dtype)

    def _observe(self, pixels: Float[Array, "pixels channels"]) -> tuple[Array, Array]:
        mean = jax.lax.pmean(pixels.mean(axis=0), AXIS)
        variance = jax.lax.pmean(jnp.square(pixels - mean).mean(axis=0), AXIS)
        count = len(pixels) * jax.lax.axis_size(AXIS)
        # As in PyTorch, whose statistics these start from: a momentum of 0.1, and the unbiased variance.
        self.mean[...] += 0.1 * (mean - self.mean[...])
        self.variance[...] += 0.1 * (variance * count / max(count - 1, 1) - self.variance[...])
        return mean, variance


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def convolve(x: Maps, kernel: Kernel, stride: int) -> Maps:
    """Pads each side by half the kernel, whose size is odd."""
    return _output(x, kernel, stride)


# Both are jitted so that a deep network traces each distinct shape once.
@functools.partial(jax.jit, static_argnums=2)
def _output(x: Maps, kernel: Kernel, stride: int) -> Maps:
    cpu, default = (functools.partial(form, stride=stride) for form in (_as_product, _native))
    return jax.lax.platform_dependent(x, kernel, cpu=cpu, default=default)


@functools.partial(jax.jit, static_argnums=0)
def _gradients(stride: int, inputs: tuple[Maps, Kernel], dy: Maps) -> tuple[Maps, Kernel]:
    def derived_from(form: Callable[..., Maps]) -> Callable[..., tuple[Maps, Kernel]]:
        return lambda x, kernel, dy: jax.vjp(functools.partial(form, stride=stride), x, kernel)[1](dy)

    cpu = _product_gradients if stride == 1 else derived_from(_as_product)
    return jax.lax.platform_dependent(*inputs, dy, cpu=cpu, default=derived_from(_native))


convolve.defvjp(lambda x, kernel, stride: (_output(x, kernel, stride), (x, kernel)), _gradients)


def _native(x: Maps, kernel: Kernel, stride: int) -> Maps:
    padding = [(len(kernel) // 2,) * 2] * 2
    return jax.lax.conv_general_dilated(x, kernel, (stride,) * 2, padding, dimension_numbers=("NHWC", "HWIO", "NHWC"))


def _as_product(x: Maps, kernel: Kernel, stride: int) -> Maps:
    neighbours = _neighbours(x, len(kernel), stride)
    product = neighbours.reshape(-1, neighbours.shape[-1]) @ kernel.reshape(-1, kernel.shape[-1])
    return product.reshape(*neighbours.shape[:-1], -1)


def _product_gradients(x: Maps, kernel: Kernel, dy: Maps) -> tuple[Maps, Kernel]:
    """At stride 1 both gradients are products with the neighbours of `dy`, so those of `x` need not be kept."""
    size, _, inputs, outputs = kernel.shape
    neighbours = _neighbours(dy, size, 1).reshape(-1, size * size * outputs)
    dx = neighbours @ kernel[::-1, ::-1].swapaxes(2, 3).reshape(-1, inputs)
    dk = neighbours.T @ x.reshape(-1, inputs)
    return dx.reshape(x.shape), dk.reshape(size, size, outputs, inputs).swapaxes(2, 3)[::-1, ::-1]


def _neighbours(x: Maps, size: int, stride: int) -> Float[Array, "batch h w size*size*channels"]:
    _, height, width, _ = x.shape
    padded = jnp.pad(x, ((0, 0), (size // 2,) * 2, (size // 2,) * 2, (0, 0)))
    shifted = [padded[:, i : i + height : stride, j : j + width : stride] for i in range(size) for j in range(size)]
    return jnp.concatenate(shifted, axis=-1)
