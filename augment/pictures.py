"""The picture of each reversed example: edited to agree with its new label, kept, or masked."""

from collections import defaultdict
from collections.abc import Sequence

from augment.cache import Cache
from augment.drafts import NO_EDIT, Counterfactual
from augment.editor import Editor, Size
from augment.local_models import batches, model_key
from augment.options import Options
from jaxaffect.data.pictures import Picture
from jaxaffect.messages import progress
from jaxaffect.storage import atomic, fingerprint

TRIES = 3  # Each with another seed, while the result is flagged or black.
Job = tuple[Picture, str]  # An image and its instruction.


class Pictures:
    def __init__(self, options: Options, cache: Cache) -> None:
        self._options, self._cache = options, cache
        self.editor = Editor(options) if options.pictures == "edit" else None
        self._settings = self.editor and [model_key(options.editor), options.edit_steps, options.edit_size]

    def assign(self, reversed_examples: Sequence[Counterfactual]) -> None:
        """Sets the `image` and `how` of those that have a draft."""
        for counterfactual in reversed_examples:
            if draft := counterfactual.draft:
                keep = self._options.pictures == "keep" or (self.editor and draft.edit == NO_EDIT)
                counterfactual.how = "kept" if keep else "masked"
        if not self.editor:
            return
        for attempt in range(TRIES):
            self._edit(self.editor, self.undone(reversed_examples, attempt))
            for counterfactual, key, _ in self._jobs(reversed_examples, attempt):
                if self._cache.get("edits", key) == "edited":
                    counterfactual.image = Picture.from_file(self._cache.path("edits", key, ".jpg"))
                counterfactual.how = "edited" if counterfactual.image else "flagged"

    def undone(self, reversed_examples: Sequence[Counterfactual], attempt: int = 0) -> dict[str, Job]:
        """The edits that the cache lacks, by key."""
        return {key: job for _, key, job in self._jobs(reversed_examples, attempt) if not self._is_done(key)}

    def _is_done(self, key: str) -> bool:
        outcome = self._cache.get("edits", key)
        return outcome == "flagged" or (outcome == "edited" and self._cache.path("edits", key, ".jpg").exists())

    def _jobs(self, reversed_examples: Sequence[Counterfactual], attempt: int) -> list[tuple[Counterfactual, str, Job]]:
        """A key follows the example's content, and is also the source of its seed."""
        return [
            (c, fingerprint([self._settings, self._options.seed, attempt, image.key, c.draft]), (image, c.draft.edit))
            for c in reversed_examples
            if c.draft and c.draft.edit != NO_EDIT and (image := c.original.image) and not c.image
        ]

    def _edit(self, editor: Editor, jobs: dict[str, Job]) -> None:
        side, by_shape = self._options.edit_size, defaultdict[Size, list[str]](list)
        for key, (picture, _) in jobs.items():
            by_shape[editor.shape(picture.decode(at_least=side).size)].append(key)
        with progress("edit", len(jobs), "image") as bar:
            for keys in (batch for same in by_shape.values() for batch in batches(same, editor.batch)):
                images = [jobs[key][0].decode(at_least=side) for key in keys]
                results = editor(images, [jobs[key][1] for key in keys], [int(key[:15], 16) for key in keys])
                for key, result in zip(keys, results, strict=True):
                    if result:
                        with atomic(self._cache.path("edits", key, ".jpg")) as scratch:
                            result.save(scratch, quality=95)
                    self._cache.put("edits", key, "edited" if result else "flagged")
                bar.update(len(keys))
