"""What a method tells the sweep about itself."""

import dataclasses
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxaffect.data.examples import Dataset, Example
from jaxaffect.data.reading import Reader


@dataclasses.dataclass(frozen=True)
class Method:
    package: str
    configs: str  # Its folder among the shipped configs.
    settings: type
    reader: Reader
    scores: Sequence[str]  # Those on the page, in the order of a variant's `published`.
    benchmarks: Mapping[str, str]  # For each well-known data set, a pattern for the names that it goes by.
    train: Callable[..., Any]
    classify: Callable[[Path, Sequence[Example]], tuple[list[int], list[int]]]  # True and predicted classes.
    same: Callable[[Example], Hashable]  # Examples that are the same stay on one side of a cut.
    # The settings that bear on a run on this data. It raises `UserError` if the data cannot serve them.
    in_effect: Callable[[Any, Dataset], dict[str, Any]]
    with_test_split: Callable[[Dataset, Any, str], Dataset] = lambda dataset, settings, name: dataset

    def benchmark_named(self, name: str) -> str | None:
        return next((title for title, pattern in self.benchmarks.items() if re.match(pattern, name, re.I)), None)
