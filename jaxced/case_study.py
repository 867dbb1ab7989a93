"""Posts under several models side by side, with the words and patches that each attends to (the paper's Figure 4)."""

from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image

from jaxaffect.data.examples import Example
from jaxaffect.encoders.own import find_class
from jaxaffect.encoders.pretrained import bert_shape
from jaxaffect.encoders.tokenizer import load_tokenizer
from jaxaffect.language.words import Token, tokens
from jaxaffect.reports.heat_maps import overlay
from jaxaffect.reports.pages import Beside, Block, Card, Figure, Passage, Piece, percent
from jaxced.classifier import Classifier
from jaxced.probes import CONFLICTS, Probes, replace_words

CASES, MAX_WORDS = 8, 80
Weights = dict[Token, float]


def case_study(classifiers: Mapping[str, Classifier], said: Mapping[str, np.ndarray], probes: Probes) -> list[Block]:
    """`said` holds each model's probabilities for the examples."""
    if not (chosen := _choose(classifiers, said, probes)):
        return [f"Every post has more than {MAX_WORDS} words, so none is shown."]
    examples = [probes.examples[index] for index in chosen]
    columns = [_cards(name, model, examples, said[name][chosen]) for name, model in classifiers.items()]
    cases: list[Block] = [
        "First come the posts that only some models get right, those where a biased word conflicts with the label, and "
        'the surest mistakes. The target is underlined. "Attends to" shades words, like the image\'s patches, by the '
        'target\'s attention. "Relies on" shades them by what the prediction loses when each is left out.'
    ]
    for index, cards in zip(chosen, zip(*columns, strict=True), strict=True):
        example, word = probes.examples[index], probes.words[index]
        bias = f'; "{word.word}" goes with {word.label}' if word and word.is_certain else ""
        cases.append(Card(f"{example.id} is {example.label}{bias}", [Beside(cards)]))
    return cases


def _choose(classifiers: Mapping[str, Classifier], said: Mapping[str, np.ndarray], probes: Probes) -> list[int]:
    groups = probes.groups()

    def interest(index: int) -> tuple[int, bool, float]:
        label = probes.examples[index].label or ""
        rows = [(said[name][index], model.classes.index(label)) for name, model in classifiers.items()]
        verdicts = {row.argmax() == truth for row, truth in rows}
        return -len(verdicts), groups[index] != CONFLICTS, min(row[truth] for row, truth in rows)

    short = [index for index, example in enumerate(probes.examples) if len(tokens(example.text)) <= MAX_WORDS]
    return sorted(short, key=interest)[:CASES]


def _cards(name: str, classifier: Classifier, examples: Sequence[Example], probabilities: np.ndarray) -> list[Card]:
    attends = hasattr(find_class("model", classifier.settings.model), "attention")
    on_tokens, on_patches = classifier.attention(examples) if attends else (None, None)
    relied_on = _relied_on(classifier, examples, probabilities) if classifier.parts.text_folder else None
    cards = []
    for n, (example, row) in enumerate(zip(examples, probabilities, strict=True)):
        blocks: list[Block] = []
        if on_tokens is not None and (attended := _attended(classifier, example, on_tokens[n])):
            blocks.append(_passage("Attends to", example, attended))
        if relied_on:
            blocks.append(_passage("Relies on", example, relied_on[n]))
        if classifier.settings.captions:
            blocks.append(f"Caption: {example.caption}")
        if classifier.image_encoder and example.image:
            image = Image.fromarray(classifier.image_encoder.preprocessing.pixels(example.image))
            blocks.append(Figure.of(image if on_patches is None else _shaded(image, on_patches[n][1:])))
        answer = classifier.classes[row.argmax()]
        mark = "\N{CHECK MARK}" if answer == example.label else "\N{BALLOT X}"
        cards.append(Card(f"{name}: {answer}, {percent(row.max(), 0)}% {mark}", blocks))
    return cards


def _attended(classifier: Classifier, example: Example, on_tokens: np.ndarray) -> Weights | None:
    """The weight of each word's most attended token, unless the post was cut to fit the encoder."""
    folder, words = classifier.parts.text_folder, tokens(example.text)
    assert folder, "a model that attends to words has a text encoder"
    encoded = load_tokenizer(folder).encode([example.text] * len(words), [(word.start, word.end) for word in words])
    if any(len(ids) > bert_shape(folder).max_tokens for ids, _ in encoded[:1]):
        return None
    return {word: on_tokens[slice(*span)].max() for word, (_, span) in zip(words, encoded, strict=True) if span}


def _relied_on(classifier: Classifier, examples: Sequence[Example], probabilities: np.ndarray) -> list[Weights]:
    losses: list[Weights] = [{} for _ in examples]
    left_out = [(n, word) for n, e in enumerate(examples) for word in tokens(e.text) if not word.touches(e.span)]
    if left_out:
        without = classifier.probabilities([replace_words(examples[n], {word: ""}) for n, word in left_out])
        for (n, word), row in zip(left_out, without, strict=True):
            answer = probabilities[n].argmax()
            losses[n][word] = max(probabilities[n, answer] - row[answer], 0)
    return losses


def _passage(title: str, example: Example, weights: Weights) -> Passage:
    """The heaviest word is fully shaded, unless even that hardly counts."""
    pieces, end, most = [Piece(f"{title}: ")], 0, max([*weights.values(), 0.05])
    for word in tokens(example.text):
        pieces.append(Piece(example.text[end : word.start]))
        pieces.append(Piece(word.text, weights.get(word, 0) / most, word.touches(example.span)))
        end = word.end
    return Passage(pieces)


def _shaded(image: Image.Image, on_patches: np.ndarray) -> Image.Image:
    down = round((len(on_patches) * image.height / image.width) ** 0.5)
    return overlay(image, ((on_patches - on_patches.min()) / max(np.ptp(on_patches), 1e-9)).reshape(down, -1))
