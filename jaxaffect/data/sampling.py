"""Which examples each step trains on: a pure function of the seed, the step and the examples' costs.

Hosts therefore agree without talking, and a resumed run needs only its step.
"""

import functools
import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

Group = list[int]


class Shares(NamedTuple):
    """A batch is dealt into `total` equal shares, of which this process makes only its `own`."""

    total: int = 1
    own: slice = slice(None)


class Sampler:
    """Deals each epoch's examples into steps of at most `batch_size`, so that every example is seen once.

    Examples with the same key in `groups` share a step, unless there are more of them than a step holds.
    Steps get nearly equal total `costs`, such as tokens, so that one compiled shape fits them all closely.
    """

    def __init__(self, groups: Iterable[Hashable], costs: Sequence[float], batch_size: int, seed: int) -> None:
        members = defaultdict(list)
        for index, key in enumerate(groups):
            members[key].append(index)
        self._groups = [g[i : i + batch_size] for g in members.values() for i in range(0, len(g), batch_size)]
        self._costs, self._batch_size, self._seed = list(costs), batch_size, seed
        self._epoch = functools.lru_cache(maxsize=2)(self._deal_epoch)
        # Whether the groups fit depends on their sizes alone, so what fits the first epoch fits every other.
        self.steps_per_epoch = math.ceil(len(self._costs) / batch_size)
        while sum(map(len, self._epoch(0))) > len(self._groups):
            self.steps_per_epoch = math.ceil(self.steps_per_epoch * 1.01)
            self._epoch.cache_clear()

    def examples(self, step: int, devices: int = 1) -> list[list[int]]:
        """The step's examples, device by device. Together they are the same for any number of devices."""
        epoch, position = divmod(step, self.steps_per_epoch)
        shares = self._deal(self._epoch(epoch)[position], devices, self._batch_size // devices)
        return [[index for group in share for index in group] for share in shares]

    def _cost(self, group: Group) -> float:
        return sum(self._costs[index] for index in group)

    def _deal_epoch(self, epoch: int) -> list[list[Group]]:
        rng = np.random.default_rng([self._seed, epoch])
        costs, sizes = np.array([(self._cost(group), len(group)) for group in self._groups]).T
        usual = {size: np.median(costs[sizes == size]) for size in set(sizes)}
        # Groups of unusual cost are dealt first, which leaves the ordinary ones to even out the totals.
        # The jitter keeps neighbours in that order from being the same in every epoch.
        oddness = (np.abs(costs - [usual[size] for size in sizes]) + 1) * rng.uniform(0.5, 1.5, len(costs))
        steps = self._deal([self._groups[i] for i in np.argsort(-oddness)], self.steps_per_epoch, self._batch_size)
        return [steps[index] for index in rng.permutation(len(steps))]

    def _deal(self, groups: Iterable[Group], bins: int, capacity: int) -> list[list[Group]]:
        """Deals in rounds, from the largest groups down. A group is split only where no bin has room for it.

        A round gives one group to each of the emptiest bins, and the costliest group to the cheapest bin.
        """
        by_size = defaultdict(list)
        for group in groups:
            by_size[len(group)].append(group)
        contents: list[list[Group]] = [[] for _ in range(bins)]
        counts, costs = np.zeros(bins, int), np.zeros(bins)
        while by_size:
            waiting = by_size.pop(max(by_size))
            while waiting:
                emptiest = sorted(np.flatnonzero(counts == counts.min()), key=costs.__getitem__)
                dealt, waiting = waiting[: len(emptiest)], waiting[len(emptiest) :]
                for index, group in zip(emptiest, sorted(dealt, key=self._cost, reverse=True), strict=False):
                    room = capacity - counts[index]
                    contents[index].append(group[:room])
                    counts[index] += len(group[:room])
                    costs[index] += self._cost(group[:room])
                    if group[room:]:
                        by_size[len(group[room:])].append(group[room:])
        return contents
