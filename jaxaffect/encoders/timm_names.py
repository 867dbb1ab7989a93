"""How timm names ResNets, Res2Nets and their weights."""

from jaxaffect.encoders.resnet import BRANCHES, ResNetShape
from jaxaffect.encoders.weights import Names

_PLAIN = {
    "resnet18": ResNetShape("basic", (2, 2, 2, 2)),
    "resnet34": ResNetShape("basic", (3, 4, 6, 3)),
    "resnet50": ResNetShape("bottleneck", (3, 4, 6, 3)),
    "resnet101": ResNetShape("bottleneck", (3, 4, 23, 3)),
    "resnet152": ResNetShape("bottleneck", (3, 8, 36, 3)),
}
ARCHITECTURES = {
    **_PLAIN,
    **{f"{name}d": ResNetShape(shape.block, shape.depths, deep=True) for name, shape in _PLAIN.items()},
    "res2net50_26w_4s": ResNetShape("res2net", (3, 4, 6, 3)),
    "res2net101_26w_4s": ResNetShape("res2net", (3, 4, 23, 3)),
    "res2net50d": ResNetShape("res2net", (3, 4, 6, 3), deep=True),
    "res2net101d": ResNetShape("res2net", (3, 4, 23, 3), deep=True),
}
_NORM = {"scale": "weight", "bias": "bias", "mean": "running_mean", "variance": "running_var"}


def resnet_names(shape: ResNetShape) -> Names:
    """Each of our `ConvNorm`s is a convolution and a batch norm there."""
    stem = [("conv1.0", "conv1.1"), ("conv1.3", "conv1.4"), ("conv1.6", "bn1")] if shape.deep else [("conv1", "bn1")]
    last = 2 if shape.block == "basic" else 3
    block = {
        "branch.first": ("conv1", "bn1"),
        "branch.middle": ("conv2", "bn2"),
        **{f"branch.ladder.{n}": (f"convs.{n}", f"bns.{n}") for n in range(BRANCHES - 1)},
        "branch.last": (f"conv{last}", f"bn{last}"),
        "shortcut": ("downsample.1", "downsample.2") if shape.deep else ("downsample.0", "downsample.1"),
    }
    pairs = {f"stem.{n}": pair for n, pair in enumerate(stem)} | {
        f"blocks.{stage}.{n}.{ours}": (f"layer{stage + 1}.{n}.{conv}", f"layer{stage + 1}.{n}.{norm}")
        for stage, depth in enumerate(shape.depths)
        for n in range(depth)
        for ours, (conv, norm) in block.items()
    }
    table = {f"{ours}.kernel": f"{conv}.weight" for ours, (conv, _) in pairs.items()}
    table |= {f"{ours}.{leaf}": f"{norm}.{name}" for ours, (_, norm) in pairs.items() for leaf, name in _NORM.items()}
    return Names(table, prefix="", unused=r"fc\.|.*\.num_batches_tracked$")
