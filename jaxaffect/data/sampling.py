"""Which examples each step trains on: a pure function of the seed, the step and the examples' costs.

Hosts therefore agree without talking, and a resumed run needs only its step.
"""

import functools
import heapq
import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

Group = list[int]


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
        groups = sorted(self._epoch(epoch)[position], key=lambda group: (-len(group), -self._cost(group)))
        shares = self._deal(groups, devices, self._batch_size // devices)
        return [[index for group in share for index in group] for share in shares]

    def _cost(self, group: Group) -> float:
        return sum(self._costs[index] for index in group)

    def _deal_epoch(self, epoch: int) -> list[list[Group]]:
        rng = np.random.default_rng([self._seed, epoch])
        # Large and costly groups go first, which leaves small ones to even out the totals.
        # The jitter keeps neighbours in that order from being the same in every epoch.
        costs = np.array([self._cost(group) for group in self._groups]) * rng.uniform(0.85, 1.15, len(self._groups))
        order = np.lexsort((-costs, [-len(group) for group in self._groups]))
        steps = self._deal([self._groups[index] for index in order], self.steps_per_epoch, self._batch_size)
        return [steps[index] for index in rng.permutation(len(steps))]

    def _deal(self, groups: Iterable[Group], bins: int, capacity: int) -> list[list[Group]]:
        """Gives each group to the emptiest bin, or the cheapest of those. What does not fit goes to the next."""
        contents: list[list[Group]] = [[] for _ in range(bins)]
        loads = [(0, 0.0, index) for index in range(bins)]
        for rest in groups:
            while rest:
                count, cost, index = loads[0]
                part, rest = rest[: capacity - count], rest[capacity - count :]
                contents[index].append(part)
                heapq.heapreplace(loads, (count + len(part), cost + self._cost(part), index))
        return contents
