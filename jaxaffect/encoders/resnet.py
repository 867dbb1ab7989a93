"""ResNet and Res2Net, as timm builds them, with the output of each of their four stages."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, Literal

import jax
import jax.numpy as jnp
from flax import nnx
from jax.nn import relu
from jax.typing import DTypeLike

from jaxaffect.encoders.conv_norm import ConvNorm
from jaxaffect.encoders.convolution import Maps
from jaxaffect.encoders.dropout import NO_DROPOUT, Dropout
from jaxaffect.encoders.remat import run_layer

MakeConv = Callable[[int, int, int, int], ConvNorm]  # From inputs, outputs, size and stride.
BRANCHES, BRANCH_WIDTH = 4, 26  # Res2Net's "26w4s": the width of a branch in the first stage.


@dataclasses.dataclass(frozen=True)
class ResNetShape:
    block: Literal["basic", "bottleneck", "res2net"]
    depths: tuple[int, int, int, int]
    deep: bool = False  # The "d" or "v1b" form: three 3x3 convolutions as the stem, and shortcuts that pool.

    @property
    def widths(self) -> tuple[int, ...]:
        return tuple((64 if self.block == "basic" else 256) * 2**stage for stage in range(4))


class Basic(nnx.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, conv: MakeConv) -> None:
        self.first, self.last = conv(inputs, outputs, 3, stride), conv(outputs, outputs, 3, 1)

    def __call__(self, x: Maps) -> Maps:
        return self.last(relu(self.first(x)))


class Bottleneck(nnx.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, conv: MakeConv) -> None:
        width = outputs // 4
        self.first, self.middle = conv(inputs, width, 1, 1), conv(width, width, 3, stride)
        self.last = conv(width, outputs, 1, 1)

    def __call__(self, x: Maps) -> Maps:
        return self.last(relu(self.middle(relu(self.first(x)))))


class Res2(nnx.Module):
    """A bottleneck whose middle is a ladder of narrow convolutions, each of which also sees the one before."""

    def __init__(self, inputs: int, outputs: int, stride: int, conv: MakeConv) -> None:
        width = BRANCH_WIDTH * outputs // 256
        self.stride, self.opens_stage = stride, inputs != outputs
        self.first = conv(inputs, BRANCHES * width, 1, 1)
        self.ladder = nnx.List(conv(width, width, 3, stride) for _ in range(BRANCHES - 1))
        self.last = conv(BRANCHES * width, outputs, 1, 1)

    def __call__(self, x: Maps) -> Maps:
        *parts, rest = jnp.split(relu(self.first(x)), BRANCHES, axis=-1)
        rungs: list[Maps] = []
        for part, conv in zip(parts, self.ladder, strict=True):
            rungs.append(relu(conv(part + rungs[-1] if rungs and not self.opens_stage else part)))
        if self.opens_stage:
            rest = nnx.avg_pool(rest, (3, 3), (self.stride,) * 2, ((1, 1), (1, 1)), count_include_pad=True)
        return self.last(jnp.concatenate([*rungs, rest.astype(rungs[0].dtype)], axis=-1))


class Block(nnx.Module):
    def __init__(self, shape: ResNetShape, inputs: int, outputs: int, stride: int, conv: MakeConv) -> None:
        branch: Any = {"basic": Basic, "bottleneck": Bottleneck, "res2net": Res2}[shape.block]
        self.branch = branch(inputs, outputs, stride, conv)
        self.branch.last.scale[...] *= 0  # An untrained block starts as the identity.
        self.pools = shape.deep and stride > 1
        self.shortcut = conv(inputs, outputs, 1, 1 if self.pools else stride) if inputs != outputs else None

    def __call__(self, x: Maps) -> Maps:
        shortcut = _halve(x) if self.pools else x
        return relu(self.branch(x) + (self.shortcut(shortcut) if self.shortcut else shortcut))


def _halve(x: Maps) -> Maps:
    """Averages 2x2 pixels. An odd last row or column is averaged alone, which repeating it achieves."""
    batch, height, width, channels = x.shape
    x = jnp.pad(x, ((0, 0), (0, height % 2), (0, width % 2), (0, 0)), mode="edge")
    return x.reshape(batch, x.shape[1] // 2, 2, x.shape[2] // 2, 2, channels).mean(axis=(2, 4))


class ResNet(nnx.Module):
    def __init__(self, shape: ResNetShape, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.remat = False
        conv = functools.partial(ConvNorm, dtype=dtype, rngs=rngs)
        stem = [(3, 32, 3, 2), (32, 32, 3, 1), (32, 64, 3, 1)] if shape.deep else [(3, 64, 7, 2)]
        self.stem = nnx.List(conv(*layer) for layer in stem)
        self.blocks: nnx.List[nnx.List[Block]] = nnx.List()
        for stage, (inputs, outputs) in enumerate(zip((64, *shape.widths), shape.widths, strict=False)):
            first = Block(shape, inputs, outputs, 2 if stage else 1, conv)
            rest = (Block(shape, outputs, outputs, 1, conv) for _ in range(shape.depths[stage] - 1))
            self.blocks.append(nnx.List([first, *rest]))

    def stages(self, x: Maps, dropout: Dropout = NO_DROPOUT) -> list[Maps]:
        """B1 to B4, at 1/4 to 1/32 of the image's size. A ResNet has no dropout inside."""
        for conv in self.stem:
            x = relu(conv(x))
        x = jax.lax.reduce_window(
            x, -jnp.inf, jax.lax.max, (1, 3, 3, 1), (1, 2, 2, 1), ((0, 0), (1, 1), (1, 1), (0, 0))
        )
        outputs = []
        for stage in self.blocks:
            for block in stage:
                x = run_layer(block, x, remat=self.remat)
            outputs.append(x)
        return outputs
