"""How far a CED model leans on biased words and on its images."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jaxaffect.data.examples import Example
from jaxaffect.reports.calibration import reliability
from jaxaffect.reports.pages import Table, percent
from jaxaffect.reports.scores import class_numbers, classification_scores
from jaxced.bag_of_words import BagOfWords
from jaxced.classifier import Classifier
from jaxced.inference import with_shuffled_images
from jaxced.probes import AGREES, CONFLICTS, NO_WORD, Probes

MIN_GROUP = 10
_WORDING = {AGREES: "a biased word agrees", CONFLICTS: "a biased word conflicts", NO_WORD: "there is no biased word"}
_MEASURES = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    **{group: f"Accuracy where {wording}" for group, wording in _WORDING.items()},
    "weaker_word_agrees": "Accuracy where only a weaker word is there, and agrees",
    "weaker_word_conflicts": "Accuracy where only a weaker word is there, and conflicts",
    "worst_group": "Accuracy in the worst group",
    "flips_when_swapped": "Predictions that change when biased words are swapped",
    "flips_when_added": "Predictions that change when a biased word is added",
    "reversed_right": "Pairs with a reversed label: the counterfactual is right",
    "reversed_pairs_both_right": "Pairs with a reversed label: both right",
    "invariant_pairs_same": "Pairs with the same label: same prediction",
    "lost_to_shuffled_images": "Accuracy lost when images are shuffled",
    "calibration_error": "Expected calibration error",
}
Measures = dict[str, dict[str, Any]]  # For each, its "value" and its number of "examples".


def measure(classifier: Classifier | BagOfWords, probes: Probes, probabilities: np.ndarray) -> Measures:
    """A measure for which there are no examples is left out."""

    def predict(examples: Sequence[Example]) -> np.ndarray:
        return classifier.probabilities(examples).argmax(axis=1) if examples else np.zeros(0, int)

    labels, predicted = np.array(class_numbers(probes.examples, classifier.classes)), probabilities.argmax(axis=1)
    right, groups = predicted == labels, np.array(probes.groups())
    shares = {group: right[groups == group] for group in _WORDING}
    weaker = np.array(probes.groups(certain=False))
    shares |= {f"weaker_word_{group}": right[weaker == group] for group in (AGREES, CONFLICTS)}
    for name, changed in (("flips_when_swapped", probes.swapped), ("flips_when_added", probes.added)):
        shares[name] = predict(list(changed.values())) != predicted[list(changed)]
    if probes.pairs:
        sides = list(zip(*probes.pairs, strict=True))
        true = np.array([class_numbers(side, classifier.classes) for side in sides])
        said = np.array([predict(side) for side in sides])
        shares["reversed_right"] = (said[1] == true[1])[true[0] != true[1]]
        shares["reversed_pairs_both_right"] = (said == true).all(axis=0)[true[0] != true[1]]
        shares["invariant_pairs_same"] = (said[0] == said[1])[true[0] == true[1]]
    if isinstance(classifier, Classifier) and (classifier.image_encoder or classifier.settings.captions):
        shares["lost_to_shuffled_images"] = 1.0 * right - (predict(with_shuffled_images(probes.examples)) == labels)

    scores = classification_scores(labels.tolist(), probabilities)
    scores["calibration_error"] = reliability(labels.tolist(), probabilities).error
    found: Measures = {name: {"value": scores[name], "examples": len(labels)} for name in scores.keys() & _MEASURES}
    found |= {name: _mean(values) for name, values in shares.items() if len(values)}
    cells = [
        _mean(right[members]) | {"group": f"{name}, where {wording}"}
        for number, name in enumerate(classifier.classes)
        for group, wording in _WORDING.items()
        if (members := (labels == number) & (groups == group)).sum() >= MIN_GROUP
    ]
    if cells:
        found["worst_group"] = min(cells, key=lambda cell: cell["value"])
    return {name: found[name] for name in _MEASURES if name in found}


def measure_table(models: Mapping[str, Measures]) -> Table:
    def cell(found: Mapping[str, Any] | None) -> str:
        if found is None:
            return "n/a"
        return f"{percent(found['value'])} ({found['examples']}{'; ' + found['group'] if 'group' in found else ''})"

    rows = [[title, *(cell(measures.get(name)) for measures in models.values())] for name, title in _MEASURES.items()]
    return Table("In percent, with the number of examples in brackets", ["Measure", *models], rows)


def _mean(values: np.ndarray) -> dict[str, Any]:
    return {"value": float(values.mean()), "examples": len(values)}
