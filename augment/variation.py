"""Sentiment-invariant counterfactuals: one of Easy Data Augmentation's four operations, on biased words alone."""

import random
from collections.abc import Iterator, Sequence

from augment.drafts import Counterfactual, Draft
from augment.edits import Edit, apply, deleting, replacing
from augment.synonyms import Synonyms
from jaxaffect.data.examples import Example
from jaxaffect.language.biased_words import find_biased_words, is_context, target_spans
from jaxaffect.language.grammar import parts_of_speech
from jaxaffect.language.words import tokens

RATE = 0.1  # EDA's: the share of a post's words that an operation changes, and a biased word's chance of deletion.


class Variation:
    """Without `synonyms`, it only swaps and deletes. A post with no biased word is skipped."""

    def __init__(self, training: Sequence[Example], synonyms: Synonyms | None, seed: int) -> None:
        self.biased_words = find_biased_words(training)
        self._biased = {biased.word: biased for biased in self.biased_words}
        self._targets, self._synonyms, self._seed = target_spans(training), synonyms, seed

    def __call__(self, wanted: Sequence[Counterfactual]) -> Iterator[Draft | None]:
        for counterfactual in wanted:
            draw = counterfactual.random(self._seed)
            if possible := self._operations(counterfactual.original, draw):
                counterfactual.how = draw.choice(list(possible))
            yield Draft(*apply(counterfactual.original, possible[counterfactual.how])) if possible else None

    def _operations(self, example: Example, draw: random.Random) -> dict[str, list[Edit]]:
        """The edits of each operation that this post allows."""
        split, targets = tokens(example.text), self._targets[example.text]
        biased = [token for token in split if token.key in self._biased and is_context(token, targets)]
        if not biased:
            return {}
        draw.shuffle(biased)
        biased.sort(key=lambda token: not self._biased[token.key].is_certain)  # A doubtful word only if need be.
        first, count = biased[0], max(1, round(RATE * sum(token.is_word for token in split)))
        operations = {"delete": [deleting(token) for token in biased if token is first or draw.random() < RATE]}
        if second := next((token for token in biased if token.key != first.key), None):
            operations["swap"] = [Edit(first.start, first.end, second.text), Edit(second.start, second.end, first.text)]
        if self._synonyms:
            tags = dict(zip(split, parts_of_speech(split), strict=True))
            options = [(token, self._synonyms(token.key, tags[token])) for token in biased]
            if chosen := [(token, draw.choice(words)) for token, words in options if words][:count]:
                # Before any word that is not inside a target, so that no name is cut in two.
                gaps = [t.start for t in split if t.is_word and not any(a < t.start < b for a, b in targets)]
                places = zip(draw.sample(gaps, len(chosen)), chosen, strict=True)
                operations["replace"] = [replacing(token, word) for token, word in chosen]
                operations["insert"] = [Edit(place, place, f"{word} ") for place, (_, word) in places]
        return operations
