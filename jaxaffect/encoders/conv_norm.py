"""A convolution followed by batch normalisation over the global batch."""

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jaxaffect.axis import AXIS
from jaxaffect.encoders.convolution import Maps, convolve

Pixels = Float[Array, "pixels channels"]
Channels = Float[Array, " channels"]
EPSILON = 1e-5


class ConvNorm(nnx.Module):
    """Until `eval()` is called, it must run under the `data` axis, over which it takes its statistics."""

    def __init__(self, inputs: int, outputs: int, size: int, stride: int, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.stride, self.dtype = stride, dtype
        self.use_running_average = False
        # He's initialisation by fan-out. A flat draw compiles several times sooner than one of four dimensions.
        initial = rngs.normal((size * size * inputs * outputs,)) * (2 / (size * size * outputs)) ** 0.5
        self.kernel = nnx.Param(initial.reshape(size, size, inputs, outputs))
        self.scale, self.bias = nnx.Param(jnp.ones(outputs)), nnx.Param(jnp.zeros(outputs))
        self.mean, self.variance = nnx.BatchStat(jnp.zeros(outputs)), nnx.BatchStat(jnp.ones(outputs))

    def __call__(self, x: Maps) -> Maps:
        y = convolve(x.astype(self.dtype), self.kernel[...].astype(self.dtype), self.stride)
        pixels = y.reshape(-1, y.shape[-1]).astype(self.mean.dtype)
        if self.use_running_average:
            normalised = _normalise(pixels, self.mean[...], self.variance[...], self.scale[...], self.bias[...])
        else:
            normalised = _normalise_by_batch(pixels, *self._observe(pixels), self.scale[...], self.bias[...])
        return normalised.reshape(y.shape).astype(self.dtype)

    def _observe(self, pixels: Pixels) -> tuple[Channels, Channels]:
        mean, variance = _moments(jax.lax.stop_gradient(pixels))
        count = len(pixels) * jax.lax.axis_size(AXIS)
        # As in PyTorch, whose statistics these start from: a momentum of 0.1, and the unbiased variance.
        self.mean[...] += 0.1 * (mean - self.mean[...])
        self.variance[...] += 0.1 * (variance * count / max(count - 1, 1) - self.variance[...])
        return mean, variance


@jax.jit  # Here and below, so that a deep network traces each distinct shape once.
def _moments(pixels: Pixels) -> tuple[Channels, Channels]:
    mean = _over_devices(pixels.mean(axis=0))
    return mean, _over_devices(jnp.square(pixels - mean).mean(axis=0))


@jax.jit
def _normalise(pixels: Pixels, mean: Channels, variance: Channels, scale: Channels, bias: Channels) -> Pixels:
    return (pixels - mean) * (scale * jax.lax.rsqrt(variance + EPSILON)) + bias


@jax.jit
def _gradients(inputs: tuple[Array, ...], dy: Pixels) -> tuple[Array | None, ...]:
    """Includes the paths through the batch's mean and variance, in two sums where autodiff would take four."""
    pixels, mean, variance, scale = inputs
    inverse = jax.lax.rsqrt(variance + EPSILON)
    d_bias, d_scale = dy.sum(axis=0), (dy * (pixels - mean)).sum(axis=0) * inverse
    shift, slope = _over_devices(jnp.stack([d_bias, d_scale * inverse]) / len(pixels))
    return (dy - shift - (pixels - mean) * slope) * (scale * inverse), None, None, d_scale, d_bias


_normalise_by_batch = jax.custom_vjp(_normalise)
_normalise_by_batch.defvjp(lambda *inputs: (_normalise(*inputs), inputs[:-1]), _gradients)


def _over_devices(x: Array) -> Array:
    return jax.lax.pmean(x, AXIS) if jax.lax.axis_size(AXIS) > 1 else x
