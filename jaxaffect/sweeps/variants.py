"""What a sweep's file holds."""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxaffect.config import call_in_file, find_file
from jaxaffect.errors import UserError, suggest


@dataclasses.dataclass(frozen=True)
class Variant:
    name: str
    changes: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # To the config.
    published: Mapping[str, Sequence[float]] = dataclasses.field(default_factory=dict)  # By data set, in percent.
    against: str | None = None  # The variant that it is tested against. By default, the sweep's first.
    unharmed: str | None = None  # That baseline without a planted shortcut. The report says how much is won back.


class Sweep(NamedTuple):
    name: str
    description: str
    variants: Sequence[Variant]

    def baseline_of(self, variant: Variant) -> str | None:
        baseline = variant.against or self.variants[0].name
        return None if baseline == variant.name else baseline


def load_sweep(method: str, given: str | os.PathLike[str] | Iterable[Variant]) -> Sweep:
    """From a shipped sweep's name, a Python file with `get_sweep()`, or the variants themselves."""
    if isinstance(given, str | os.PathLike):
        path = find_file(given, f"jaxaffect.configs.{method}.sweeps", "sweep")
        variants, docstring = call_in_file(path, "get_sweep", "yield each Variant", list)
        sweep = Sweep(Path(path).stem, docstring.strip().partition("\n")[0], variants)
    else:
        sweep = Sweep("sweep", "", list(given))
    if not sweep.variants or not all(isinstance(v, Variant) and isinstance(v.changes, Mapping) for v in sweep.variants):
        raise UserError(f'{sweep.name}: must give one or more variants, as in Variant("slow", {{"epochs": 9}}).')
    names = [variant.name for variant in sweep.variants]
    for variant in sweep.variants:
        place = f'{sweep.name}, "{variant.name}"'
        if names.count(variant.name) > 1:
            raise UserError(f"{place}: two variants have this name. Rename one.")
        for other in (variant.against, variant.unharmed):
            if other and other not in names:
                raise UserError(f'{place}: there is no variant "{other}". {suggest(other, names)}')
        if key := next((key for key in ("seed", "fold") if key in variant.changes), None):
            raise UserError(f"{place}: sets {key}, which the sweep runs over by itself. Leave it out.")
    return sweep
