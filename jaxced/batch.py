"""One device's examples, as the model takes them."""

from typing import NamedTuple

from jaxtyping import Bool, Float, Int

from jaxaffect.data.packing import AnyArray, Packed


class Tokens(NamedTuple):
    """Where each example's tokens are, once the packed rows are flattened."""

    places: Int[AnyArray, "batch tokens"]
    mask: Bool[AnyArray, "batch tokens"]


class Text(NamedTuple):
    packed: Packed  # Each distinct sequence once, however many examples read it.
    sentence: Tokens
    target: Tokens  # With no target, the sentence's first token.


class Images(NamedTuple):
    patches: Float[AnyArray, "batch patches width"]  # H_V, from the frozen encoder.
    present: Bool[AnyArray, " batch"]


class Lineage(NamedTuple):
    """What each example was made from. Only the objective looks at it."""

    kinds: Int[AnyArray, " batch"]  # Places in KINDS.
    origins: Int[AnyArray, " batch"]  # An original and its counterfactuals share a number.


class Batch(NamedTuple):
    text: Text | None
    images: Images | None
    labels: Int[AnyArray, " batch"]  # -1 in the slots that only pad the batch.
    lineage: Lineage | None = None
