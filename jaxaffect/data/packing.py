"""Packs token sequences side by side into rows of one length, so that little padding is computed."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

AnyArray = Any  # NumPy's on the host, and JAX's inside a step.
ATTENTION_BREAK_EVEN = 768  # The row length at which attention costs about as much as the rest of a layer.


class Grid(NamedTuple):
    rows: int
    length: int


class Packed(NamedTuple):
    """Arrays of shape [rows, length]. A token attends only to its own segment, and segment 0 is padding."""

    tokens: AnyArray
    positions: AnyArray
    segments: AnyArray


def pack(sequences: Sequence[Sequence[int]], grid: Grid) -> tuple[Packed, np.ndarray]:
    """The packed rows, and where each sequence starts once they are flattened."""
    starts = _place([len(sequence) for sequence in sequences], grid.length)
    tokens, positions, segments = np.zeros((3, grid.rows * grid.length), np.int32)
    for segment, (sequence, start) in enumerate(zip(sequences, starts, strict=True), 1):
        cells = slice(start, start + len(sequence))
        tokens[cells], positions[cells], segments[cells] = sequence, range(len(sequence)), segment
    return Packed(tokens.reshape(grid), positions.reshape(grid), segments.reshape(grid)), np.array(starts, np.int32)


def tightest_grid(batches: Sequence[Sequence[int]], longest: int) -> Grid:
    """The cheapest grid that holds each of these batches of lengths, if they are cut to `longest`."""
    batches = [[min(length, longest) for length in batch] for batch in batches]
    shortest = 4 * math.ceil(longest / 4)
    grids = [Grid(_rows_needed(batches, length), length) for length in range(shortest, shortest + 68, 4)]
    return min(grids, key=lambda grid: grid.rows * grid.length * (ATTENTION_BREAK_EVEN + grid.length))


def grow_grid(grid: Grid, batches: Sequence[Sequence[int]]) -> Grid:
    """The grid itself if it holds each batch, or else the first that does in a short, fixed series of larger ones."""
    length = grow(grid.length, max(max(batch, default=0) for batch in batches), 2)
    return Grid(grow(math.ceil(grid.rows * grid.length / length), _rows_needed(batches, length), 1.2), length)


def grow(size: int, needed: int, factor: float) -> int:
    """Multiplies `size` until it is enough. Sizes come from few values this way, and so few shapes are compiled."""
    while size < needed:
        size = math.ceil(size * factor)
    return size


def _rows_needed(batches: Sequence[Sequence[int]], length: int) -> int:
    return max(max(_place(batch, length), default=0) for batch in batches) // length + 1


def _place(lengths: Sequence[int], row_length: int) -> list[int]:
    """Longest first, each sequence goes into the first row that has room."""
    starts = [0] * len(lengths)
    used: list[int] = []
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        row = next((row for row, taken in enumerate(used) if taken + lengths[index] <= row_length), len(used))
        if row == len(used):
            used.append(0)
        starts[index] = row * row_length + used[row]
        used[row] += lengths[index]
    return starts
