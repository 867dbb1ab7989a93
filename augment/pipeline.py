"""One run, from the data set to the records."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from augment import selection
from augment.api.replies import NO_REPLY
from augment.captions import with_captions
from augment.drafts import Counterfactual, Rejection
from augment.extras import require_libraries
from augment.options import Options
from augment.output import Output
from augment.stages import Stages
from augment.synonyms import open_synonyms
from augment.validation import reject_repeats
from augment.variation import Variation
from jaxaffect.data.examples import Dataset, Example
from jaxaffect.data.sources import Data
from jaxaffect.errors import UserError
from jaxaffect.messages import say
from jaxaffect.storage import PathLike

DROPPED = "dropped"


def run(data: Data, out: PathLike, options: Options) -> dict[str, Any]:
    require_libraries(options)
    dataset = selection.read_originals(data, options)
    drops, output = selection.read_drops(options.drop, dataset, options), Output(out, dataset, options)
    training = [example for example in dataset.splits["train"] if example.id not in drops]
    chosen = selection.in_shard(selection.sample(training, options.limit), options)
    held_out = [e for name, split in dataset.splits.items() if name != "train" and not options.limit for e in split]
    stages, others = Stages(dataset, options), selection.in_shard(held_out, options)
    if options.dry_run:
        return stages.rehearse(chosen, others)
    output.check()
    synonyms = open_synonyms(options.synonyms) if options.variants and not options.shard else None

    rewrites, captions = stages.run(chosen, others)
    if options.shard:
        if failed := _mostly_failed(rewrites):
            raise UserError(f"{failed} To see why in a gallery, run with --limit 20 instead of --shard.")
        say("This shard's results are in the cache. After the last shard, run the command again without --shard.")
        return {"shard": options.shard, "reversed": _tally(rewrites), **stages.spent()}
    variation = Variation(dataset.splits["train"], synonyms, options.seed)
    variants = selection.variants(with_captions(chosen, captions), options.variants)
    stages.validator.write(variants, variation)
    reject_repeats([*rewrites, *variants])
    failed = _mostly_failed(rewrites)
    for counterfactual in (*rewrites, *variants):
        if counterfactual.id in drops and counterfactual.draft:
            counterfactual.reject(Rejection(DROPPED, counterfactual.draft.text))

    report = {
        "reversed": _tally(rewrites),
        "invariant": _tally(variants) | {"synonyms": "wordnet" if synonyms else "none"},
        "biased_words": len(variation.biased_words),
        **stages.spent(),
    }
    splits = {name: with_captions(split, captions) for name, split in (dataset.splits | {"train": training}).items()}
    families = _families(splits["train"], [*rewrites, *variants])
    splits["train"] = [e for original, made in families for e in (original, *(c.example() for c in made if c.draft))]
    trial = bool(options.limit or failed)
    result = output.write(Dataset(dataset.classes, splits), families, variation.biased_words, report, trial)
    if failed:
        raise UserError(f"{failed} See why in {result['gallery']}, and try another model or a larger --max-edit.")
    if unanswered := report["reversed"]["rejections"].get(NO_REPLY):
        say(f"{unanswered} requests got no reply. The same command sends only those again, and updates the records.")
    return result


def _families(
    originals: Sequence[Example], counterfactuals: Sequence[Counterfactual]
) -> list[tuple[Example, list[Counterfactual]]]:
    made = defaultdict(list)
    for counterfactual in counterfactuals:
        made[counterfactual.original.id].append(counterfactual)
    return [(original, made[original.id]) for original in originals]


def _tally(counterfactuals: Sequence[Counterfactual]) -> dict[str, Any]:
    """`rejections` counts every rejected try, including those that a later try made good."""
    return {
        "accepted": sum(c.draft is not None for c in counterfactuals),
        "rejected": sum(not c.draft and bool(c.rejections) for c in counterfactuals),
        "skipped": sum(not c.draft and not c.rejections for c in counterfactuals),
        "rejections": dict(Counter(r.reason for c in counterfactuals for r in c.rejections).most_common()),
        "how": dict(Counter(c.how for c in counterfactuals if c.draft).most_common()),
    }


def _mostly_failed(rewrites: Sequence[Counterfactual]) -> str:
    """Says so if more were rejected than accepted. Those that the rewriter skipped do not count."""
    tally = _tally(rewrites)
    if tally["rejected"] <= tally["accepted"]:
        return ""
    reasons = ", ".join(f"{reason} {count}" for reason, count in tally["rejections"].items())
    return f"Most rewrites have failed: {tally['rejected']} of {tally['rejected'] + tally['accepted']} ({reasons})."
