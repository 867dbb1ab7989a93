"""The stages that cost money or time, set up as the options ask."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from augment import captions
from augment.api.service import Service
from augment.cache import Cache
from augment.drafts import Counterfactual, Draft, Rejection, Writer
from augment.given import GivenRewrites
from augment.judge import Judge
from augment.options import API, Options
from augment.pictures import Pictures
from augment.prompts import describe_request, read_rewrite, rewrite_by_api, rewrite_request
from augment.rules import rewrite_by_rules
from augment.selection import reversals
from augment.validation import Validator
from jaxaffect.data.examples import Dataset, Example
from jaxaffect.data.pictures import Picture
from jaxaffect.messages import say

_NOT_YET = "A picture that is not described yet. " * 8  # About as long as a description.


class Stages:
    def __init__(self, dataset: Dataset, options: Options) -> None:
        self._classes, self._options, self._cache = dataset.classes, options, Cache(options.cache)
        everything = (example for split in dataset.splits.values() for example in split)
        self.validator = Validator(everything, options.max_edit, options.retries)
        self._service = Service(options, self._cache) if options.uses_api else None
        local = options.captioner not in (None, API)
        self._captioner = captions.LocalCaptioner(str(options.captioner), self._cache) if local else None
        self._pictures = Pictures(options, self._cache)
        self._offline: Writer = functools.partial(rewrite_by_rules, options.seed)
        if options.rewrites:
            path = Path(options.rewrites).expanduser()
            self._offline = GivenRewrites(path, dataset.splits["train"], dataset.classes)

    def run(
        self, chosen: Sequence[Example], others: Sequence[Example]
    ) -> tuple[list[Counterfactual], Mapping[Picture, str]]:
        """Describes, rewrites, validates and edits. The `others` only have their images described."""
        options = self._options
        if self._service or self._captioner or options.judge or self._pictures.editor:
            self._cache.create()
        judge = Judge(options.judge, self._classes, self._cache) if options.judge else None
        if self._pictures.editor:
            self._announce(sum(example.image is not None for example in chosen) * (len(self._classes) - 1))
        described = self._describe(captions.undescribed([*chosen, *others]))
        wanted = reversals(captions.with_captions(chosen, described), self._classes)
        if self._service and options.rewriter == "openai":
            self.validator.write(wanted, functools.partial(rewrite_by_api, self._service), judge)
        else:
            self.validator.write(wanted, self._offline, judge)
        self._pictures.assign(wanted)
        return wanted, described

    def rehearse(self, chosen: Sequence[Example], others: Sequence[Example]) -> dict[str, Any]:
        """What `run` would add to the cache, if every new rewrite passed at its first try."""
        pictures = captions.undescribed([*chosen, *others]) if self._options.captioner else []
        described = self._captioner.cached(pictures) if self._captioner else {}
        if self._service and self._options.captioner == API:
            replies = zip(pictures, self._service.rehearse(pictures, describe_request), strict=True)
            described = {picture: "" if reply.problem else reply.text for picture, reply in replies if reply}
        wanted = reversals(captions.with_captions(chosen, dict.fromkeys(pictures, _NOT_YET) | described), self._classes)
        unwritten: list[Counterfactual] = []

        def from_cache(some: Sequence[Counterfactual]) -> list[Draft | Rejection | None]:
            assert self._service
            pairs = list(zip(some, self._service.rehearse(some, rewrite_request), strict=True))
            unwritten.extend(counterfactual for counterfactual, reply in pairs if not reply)
            return [reply and read_rewrite(counterfactual, reply) for counterfactual, reply in pairs]

        self.validator.write(wanted, from_cache if self._options.rewriter == "openai" else self._offline)
        result = {"examples": len(chosen), "descriptions": len(pictures) - len(described), **self.spent()}
        if not (editor := self._pictures.editor):
            return result | {"image_edits": 0}
        edits = len(self._pictures.undone(wanted)) + sum(c.original.image is not None for c in unwritten)
        return result | {"image_edits": edits, "hours_without_gpu": editor.hours_on_cpu(edits)}

    def spent(self) -> dict[str, Any]:
        nothing = {"requests": 0, "input_tokens": 0, "output_tokens": 0, "cost": 0.0}
        return self._service.spending.summary() if self._service else nothing

    def _describe(self, pictures: Sequence[Picture]) -> Mapping[Picture, str]:
        if self._service and self._options.captioner == API:
            return captions.describe_by_api(self._service, pictures)
        return self._captioner(pictures) if self._captioner else {}

    def _announce(self, most_edits: int) -> None:
        if self._pictures.editor and (hours := self._pictures.editor.hours_on_cpu(most_edits)):
            say(
                f"There is no GPU. InstructPix2Pix would need {60 * hours / most_edits:.1f} minutes or more for each "
                f"edit, and {hours:.1f} hours for up to {most_edits}. See --dry-run and --limit."
            )
