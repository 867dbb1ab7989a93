"""Each class gets its own tint in 90% of training, and for scoring every image gets a tint at random.

    jaxcausvsr sweep shortcut --config best --data DATA --workdir runs/shortcut

The tint covers the whole image, so no crop removes it. Validation has it as training does, and no model is told of it.
"""

from collections.abc import Iterator

from jaxaffect.sweeps import Variant

PLANTED = {"planted_tint": 0.6}
AS_PUBLISHED = {"scatter_colours": False}


def get_sweep() -> Iterator[Variant]:
    yield Variant("CAM", AS_PUBLISHED | PLANTED | {"variant": "cam"})
    yield Variant("CAM, with nothing planted", AS_PUBLISHED | {"variant": "cam"})
    for name, changes in {
        "WSCNet": AS_PUBLISHED | {"variant": "wscnet"},
        "CausVSR": AS_PUBLISHED,
        "CausVSR with scattered colours": {"scatter_colours": True},
    }.items():
        yield Variant(name, changes | PLANTED, unharmed="CAM, with nothing planted")
