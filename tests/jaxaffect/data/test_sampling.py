import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jaxaffect.data.examples import Example
from jaxaffect.data.packing import Grid, grow_grid, pack, tightest_grid
from jaxaffect.data.sampling import Sampler
from jaxaffect.data.splits import hold_out

flatten = itertools.chain.from_iterable
GROUP_SIZES = st.lists(st.integers(1, 11), min_size=1, max_size=40)


def make(sizes, batch_size=8, seed=0):
    groups = [key for key, size in enumerate(sizes) for _ in range(size)]
    return groups, Sampler(groups, np.random.default_rng(0).integers(3, 40, len(groups)), batch_size, seed)


@given(GROUP_SIZES, st.integers(0, 5), st.integers(0, 3))
def test_an_epoch_has_each_example_once_and_keeps_groups_together(sizes, seed, epoch):
    groups, sampler = make(sizes, seed=seed)
    steps = [sampler.examples(epoch * sampler.steps_per_epoch + n)[0] for n in range(sampler.steps_per_epoch)]
    assert sorted(flatten(steps)) == list(range(len(groups)))
    assert all(1 <= len(step) <= 8 for step in steps)
    for key, size in enumerate(sizes):
        assert sum(any(groups[index] == key for index in step) for step in steps) <= -(-size // 8)


@given(GROUP_SIZES, st.integers(0, 99), st.sampled_from([2, 4, 8]))
def test_a_step_depends_on_neither_history_nor_devices(sizes, step, devices):
    (_, used), (_, fresh) = make(sizes), make(sizes)
    for earlier in range(0, step, 7):
        used.examples(earlier)
    shares = fresh.examples(step, devices)
    assert sorted(flatten(shares)) == sorted(used.examples(step)[0])
    assert len(shares) == devices and max(map(len, shares)) <= 8 // devices


def test_steps_cost_the_same_but_differ_by_seed_and_epoch():
    costs = np.random.default_rng(0).normal(25, 7, 3200).clip(5)
    one, other = (Sampler(range(3200), costs, 32, seed) for seed in (0, 1))
    totals = [costs[one.examples(step)[0]].sum() for step in range(100)]
    assert max(totals) < 1.02 * np.mean(totals)
    first = set(one.examples(0)[0])
    assert max(len(first & set(one.examples(step)[0])) for step in range(100, 200)) < 6
    assert max(len(first & set(other.examples(step)[0])) for step in range(100)) < 6


@given(st.lists(st.lists(st.integers(1, 99), min_size=1, max_size=70), max_size=20))
def test_packing_keeps_every_sequence_whole_and_apart(sequences):
    grid = grow_grid(Grid(1, 16), [[len(sequence) for sequence in sequences]])
    packed, starts = pack(sequences, grid)
    assert (packed.segments > 0).sum() == sum(map(len, sequences))
    for segment, (sequence, start) in enumerate(zip(sequences, starts, strict=True), 1):
        rows, columns = np.nonzero(packed.segments == segment)
        assert set(rows) == {start // grid.length} and columns[0] == start % grid.length
        assert packed.tokens[rows, columns].tolist() == sequence
        assert packed.positions[rows, columns].tolist() == list(range(len(sequence)))


@given(st.lists(st.lists(st.integers(1, 50), max_size=30), min_size=1, max_size=5))
def test_the_tightest_grid_needs_no_growing(batches):
    grid = tightest_grid(batches, 50)
    assert grow_grid(grid, batches) == grid


def test_hold_out_keeps_posts_and_counterfactuals_on_one_side():
    originals = [Example(str(n), str(n), "ab"[n // 100], text=str(n // 2)) for n in range(200)]
    rewrites = [Example(f"r{e.id}", e.id, "a", text="new", kind="reversed") for e in originals]
    training, held = hold_out(originals + rewrites, 0.1, lambda e: e.text)
    assert sorted(e.label for e in held) == ["a"] * 10 + ["b"] * 10
    assert len(training) == 360
    assert not {e.text for e in held} & {e.text for e in training}
    assert not {e.id for e in held} & {e.original_id for e in training}
