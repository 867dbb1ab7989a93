"""A sweep's figures on one data set."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxaffect.reports.comparisons import Difference, Fold, compare
from jaxaffect.sweeps.outcomes import Outcome
from jaxaffect.sweeps.plan import Plan
from jaxaffect.sweeps.variants import Variant


class Summary(NamedTuple):
    mean: float
    deviation: float | None  # The sample's, over seeds.
    seeds: int


@dataclasses.dataclass(frozen=True)
class Results:
    plan: Plan
    outcomes: Sequence[Outcome]

    def of(self, variant: str) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.run.variant == variant]

    def by_seed(self, variant: str) -> dict[int, list[Outcome]]:
        """Each fold's outcome, for the seeds that have finished all their folds."""
        own = self.of(variant)
        seeds = {outcome.run.seed: [o for o in own if o.run.seed == outcome.run.seed] for outcome in own}
        return {seed: folds for seed, folds in seeds.items() if all(fold.is_finished for fold in folds)}

    def summary(self, variant: str, score: str) -> Summary | None:
        """A seed's score is its mean over the folds."""
        values = [np.mean([fold.scores[score] for fold in folds]) for folds in self.by_seed(variant).values()]
        if not values:
            return None
        return Summary(float(np.mean(values)), float(np.std(values, ddof=1)) if values[1:] else None, len(values))

    def won_back(self, variant: Variant) -> float | None:
        """Of the accuracy that a planted shortcut costs the variant's baseline, the share that the variant keeps."""
        names = variant.name, self.plan.request.sweep.baseline_of(variant), variant.unharmed
        means = [summary.mean for name in names if name and (summary := self.summary(name, "accuracy"))]
        if len(means) < 3 or means[2] <= means[1]:
            return None
        return (means[0] - means[1]) / (means[2] - means[1])

    def status(self, variant: str) -> str:
        if variant in self.plan.refused:
            return "refused"
        own = self.of(variant)
        return "failed" if any(o.failure for o in own) else "done" if all(o.is_finished for o in own) else "pending"

    def published(self, variant: Variant) -> dict[str, float]:
        """In percent."""
        method = self.plan.request.method
        figures = variant.published.get(method.benchmark_named(self.plan.name) or self.plan.name, ())
        return dict(zip(method.scores, figures, strict=False))

    @functools.cached_property
    def differences(self) -> dict[str, dict[str, Difference]]:
        """By variant and score, over the seeds that it shares with its baseline, if both saw the same examples."""
        sweep, found = self.plan.request.sweep, {}
        for variant in sweep.variants:
            ours, theirs = self.by_seed(variant.name), self.by_seed(sweep.baseline_of(variant) or "")
            if not (seeds := sorted(ours.keys() & theirs.keys())):
                continue
            if all(a.run.examples == b.run.examples for a, b in zip(ours[seeds[0]], theirs[seeds[0]], strict=True)):
                predictions = [[side[seed] for seed in seeds] for side in (ours, theirs)]
                folds = [
                    Fold(np.array(fold.labels), *(np.array([s[n].predictions for s in side]) for side in predictions))
                    for n, fold in enumerate(ours[seeds[0]])
                ]
                found[variant.name] = compare(folds, len(self.plan.dataset.classes))
        return found
