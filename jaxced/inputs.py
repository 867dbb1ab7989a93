"""From posts to batches. Each distinct sentence is packed once into its device's rows, whatever its targets."""

import dataclasses
import math
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple

import jax
import numpy as np

from jaxaffect.data.packing import Grid, grow, grow_grid, pack, tightest_grid
from jaxaffect.data.pictures import Picture
from jaxaffect.data.sampling import Sampler, Shares
from jaxced.batch import Batch, Images, Lineage, Text, Tokens
from jaxced.posts import Ids, Post
from jaxced.settings import Settings

Features = Callable[[Sequence[Picture]], Mapping[Picture, np.ndarray]]
PREDICTION_BATCH = 64  # Examples for each device.


class Shape(NamedTuple):
    """What a compiled program is specific to."""

    slots: int
    grid: Grid
    target_length: int


@dataclasses.dataclass(frozen=True)
class Batcher:
    """Makes the batches of a model, which may leave out the text, or the images and so their `features`."""

    uses_text: bool
    features: Features | None
    feature_shape: tuple[int, ...]

    def batch(self, shares: Sequence[Sequence[Post]], least: Shape, own: slice = slice(None)) -> Batch:
        """A batch of the `own` shares of posts, in the shape `least` or else the next that fits every share."""
        slots = grow(least.slots, max(map(len, shares)), 4)
        text = self._text(shares, least._replace(slots=slots), own) if self.uses_text else None
        shares = shares[own]
        numbers = [
            [(p.label, p.kind, p.origin) for p in share] + [(-1, 0, -1)] * (slots - len(share)) for share in shares
        ]
        labels, *lineage = np.array(numbers, np.int32).transpose(2, 0, 1)
        images = self._images(self.features, shares, slots) if self.features else None
        return Batch(text, images, labels, Lineage(*lineage))

    def _text(self, shares: Sequence[Sequence[Post]], least: Shape, own: slice) -> Text:
        grid = grow_grid(least.grid, [_lengths(share) for share in shares])
        target_length = grow(least.target_length, max(_span_length(post) for share in shares for post in share), 2)
        texts = []
        for share in shares[own]:
            sequences = _sequences(share)
            packed, starts = pack(sequences, grid)
            start = dict(zip(sequences, starts, strict=True))
            sentences = [(start[post.sentence], len(post.sentence)) for post in share]
            targets = [(start[post.target_in] + post.span[0], _span_length(post)) for post in share]
            texts.append(
                Text(packed, _tokens(sentences, least.slots, grid.length), _tokens(targets, least.slots, target_length))
            )
        return jax.tree.map(lambda *arrays: np.stack(arrays), *texts)

    def _images(self, features_of: Features, shares: Sequence[Sequence[Post]], slots: int) -> Images:
        features = features_of([post.image for share in shares for post in share if post.image])
        patches = np.zeros((len(shares), slots, *self.feature_shape), np.float32)
        present = np.zeros((len(shares), slots), bool)
        for device, share in enumerate(shares):
            for slot, post in enumerate(share):
                if post.image and post.image in features:
                    patches[device, slot], present[device, slot] = features[post.image], True
        return Images(patches, present)


class TrainingBatches:
    """The batch of each step. Its examples and its shape depend only on the seed, the step and the lengths."""

    def __init__(
        self, batcher: Batcher, posts: Sequence[Post], groups: Sequence[Hashable], settings: Settings, shares: Shares
    ) -> None:
        self._batcher, self._posts, self._shares = batcher, posts, shares
        self._sampler = Sampler(groups, _costs(self._posts, groups), settings.batch_size, settings.seed)
        self.steps_per_epoch = self._sampler.steps_per_epoch
        self.steps = settings.steps or settings.epochs * self.steps_per_epoch
        # The shape is fitted to the run's first steps. A later step that needs more gets the next larger one.
        first = [share for step in range(min(self.steps, math.ceil(512 / shares.total))) for share in self._deal(step)]
        fitted = Shape(
            settings.batch_size // shares.total,
            tightest_grid([_lengths(share) for share in first], _usual_longest([len(p.sentence) for p in posts])),
            _usual_longest([_span_length(post) for post in self._posts]),
        )
        self.shape = fitted if _padding_is_dear() else _roomy(fitted)

    def __call__(self, step: int) -> Batch:
        return self._batcher.batch(self._deal(step), self.shape, self._shares.own)

    def _deal(self, step: int) -> list[list[Post]]:
        return [[self._posts[index] for index in share] for share in self._sampler.examples(step, self._shares.total)]


class PredictionBatches:
    """Every post once, in shapes from a fixed series, so that a loaded model seldom compiles."""

    def __init__(self, batcher: Batcher, posts: Sequence[Post], shares: Shares) -> None:
        self._batcher, self._posts, self._shares = batcher, posts, shares
        self.examples, self.workers = len(posts), 2
        # Posts that share an image or a sentence share a batch, where it is encoded once.
        groups = [(batcher.features and post.image) or post.sentence or index for index, post in enumerate(posts)]
        self._sampler = Sampler(groups, _costs(posts, groups), PREDICTION_BATCH * shares.total, seed=0)

    def __len__(self) -> int:
        return self._sampler.steps_per_epoch

    def __call__(self, number: int) -> tuple[Batch, list[int]]:
        shares = self._sampler.examples(number, self._shares.total)
        least = Shape(slots=1, grid=Grid(rows=1, length=64), target_length=16)
        least = least if _padding_is_dear() else Shape(PREDICTION_BATCH, Grid(rows=24, length=128), target_length=32)
        batch = self._batcher.batch(
            [[self._posts[index] for index in share] for share in shares], least, self._shares.own
        )
        return batch, [index for share in shares for index in share]


def _padding_is_dear() -> bool:
    """On an accelerator it costs next to nothing, and compiling another shape costs as much as thousands of steps."""
    return jax.default_backend() == "cpu"


def _roomy(shape: Shape) -> Shape:
    """A rounder shape with some room to spare, which other seeds and similar data then share."""
    length = grow(64, shape.grid.length, 2)
    rows = grow(2, math.ceil(1.1 * shape.grid.rows * shape.grid.length / length), 1.4)
    return Shape(shape.slots, Grid(rows, length), grow(16, shape.target_length, 2))


def _costs(posts: Sequence[Post], groups: Sequence[Hashable]) -> list[float]:
    """Each post's tokens, where those that a group shares are counted once."""
    readers = Counter(zip(groups, (post.sentence for post in posts), strict=True))
    return [
        len(post.sentence) / readers[group, post.sentence] + len(post.target_in) * (post.target_in != post.sentence)
        for post, group in zip(posts, groups, strict=True)
    ]


def _usual_longest(lengths: Sequence[int]) -> int:
    """The longest, unless that is so far out that all steps would pay for a few."""
    return max(1, min(max(lengths), 2 * int(np.percentile(lengths, 99))))


def _sequences(posts: Sequence[Post]) -> list[Ids]:
    return list(dict.fromkeys(ids for post in posts for ids in (post.sentence, post.target_in)))


def _lengths(posts: Sequence[Post]) -> list[int]:
    return [len(ids) for ids in _sequences(posts)]


def _span_length(post: Post) -> int:
    return post.span[1] - post.span[0]


def _tokens(runs: Sequence[tuple[int, int]], slots: int, length: int) -> Tokens:
    """From each example's first token and count. A padding slot reads one token, so that no mean is empty."""
    start, count = np.array([*runs, *[(0, 1)] * (slots - len(runs))], np.int32).T[..., None]
    mask = np.arange(length) < count
    return Tokens(np.where(mask, start + np.arange(length, dtype=np.int32), 0), mask)
