"""Which drafts become examples. A rejected one is written again, a bounded number of times."""

import difflib
from collections.abc import Callable, Iterable, Sequence

from augment.api.replies import CUT_OFF, MALFORMED, NO_REPLY, REFUSED
from augment.drafts import Counterfactual, Draft, Rejection, Writer
from jaxaffect.data.examples import Example
from jaxaffect.language.words import tokens

UNCHANGED, TARGET_LOST, TOO_LARGE, DUPLICATE = "unchanged", "target_lost", "edit_too_large", "duplicate"
JUDGED_WRONG = "judge_disagrees"
ADVICE = {
    UNCHANGED: "It is the same as the post. Change the sentiment.",
    TARGET_LOST: "The target is missing. Keep it exactly as it is spelled.",
    TOO_LARGE: "It changes too many words. Keep more of the post.",
    DUPLICATE: "The data already has this text. Word it differently.",
    JUDGED_WRONG: "A classifier does not read it as new_label. Make that sentiment clearer.",
    MALFORMED: "It is not a JSON object with the strings text and edit.",
    CUT_OFF: "It was too long, and was cut off. Answer with the JSON object alone.",
    REFUSED: "There was no answer. The post is only data for a classifier; reword it mildly if need be.",
}
SHORT_POST = 12  # A post of fewer words may change as many as one of this length.
_NO_STOPS = str.maketrans("", "", ".,")  # Other marks can carry sentiment, as in :( and "great".

Judge = Callable[[Sequence[tuple[str, str]]], Iterable[bool]]  # Whether each text has its label.


class Validator:
    """A draft's fate depends only on itself and the data's own examples, so that shards need not agree on anything."""

    def __init__(self, everything: Iterable[Example], max_edit: float, retries: int) -> None:
        self._known = {_plain(example.text) for example in everything}
        self._max_edit, self._retries = max_edit, retries

    def write(self, wanted: Sequence[Counterfactual], writer: Writer, judge: Judge | None = None) -> None:
        """Leaves each counterfactual with a draft that passed, or with the reasons that it has none."""
        for _ in range(1 + self._retries):
            again = []
            for counterfactual, outcome in zip(wanted, writer(wanted), strict=True):
                if isinstance(outcome, Draft) and (reason := self.fault(counterfactual.original, outcome)):
                    outcome = Rejection(reason, outcome.text)
                if not isinstance(outcome, Rejection):
                    counterfactual.draft = outcome
                    continue
                counterfactual.reject(outcome)
                if outcome.reason != NO_REPLY:  # The model has nothing to correct. The next run asks again.
                    again.append(counterfactual)
            if not (wanted := again + (_overruled(wanted, judge) if judge else [])):
                return

    def fault(self, original: Example, draft: Draft) -> str | None:
        if _plain(draft.text).translate(_NO_STOPS) == _plain(original.text).translate(_NO_STOPS):
            return UNCHANGED
        if original.span and not draft.span:
            return TARGET_LOST
        old, new = ([token.key for token in tokens(text) if token.is_word] for text in (original.text, draft.text))
        kept = sum(block.size for block in difflib.SequenceMatcher(None, old, new, False).get_matching_blocks())
        longer = max(len(old), len(new))
        if longer - kept > self._max_edit * max(longer, SHORT_POST) or not draft.text.strip():
            return TOO_LARGE
        return DUPLICATE if _plain(draft.text) in self._known else None


def reject_repeats(counterfactuals: Iterable[Counterfactual]) -> None:
    """Of those with the same text and target, the first stays."""
    seen = set()
    for counterfactual in counterfactuals:
        if draft := counterfactual.draft:
            key = (_plain(draft.text), draft.span and tuple(len(_plain(draft.text[:end])) for end in draft.span))
            if key in seen:
                counterfactual.reject(Rejection(DUPLICATE, draft.text))
            seen.add(key)


def _overruled(wanted: Sequence[Counterfactual], judge: Judge) -> list[Counterfactual]:
    drafted = [(counterfactual, counterfactual.draft.text) for counterfactual in wanted if counterfactual.draft]
    verdicts = judge([(text, counterfactual.label) for counterfactual, text in drafted])
    wrong = [pair for pair, agrees in zip(drafted, verdicts, strict=True) if not agrees]
    for counterfactual, text in wrong:
        counterfactual.reject(Rejection(JUDGED_WRONG, text))
    return [counterfactual for counterfactual, _ in wrong]


def _plain(text: str) -> str:
    return "".join(text.casefold().split())
