"""Whether CausVSR models' maps show the causes of their predictions, and where the models are surely wrong."""

import random
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from jaxaffect.data.examples import Dataset, Example
from jaxaffect.data.splits import choose_split
from jaxaffect.errors import UserError
from jaxaffect.reports.calibration import reliability, reliability_chart
from jaxaffect.reports.charts import Line, line_chart
from jaxaffect.reports.data_audit import Findings
from jaxaffect.reports.heat_maps import overlay
from jaxaffect.reports.pages import THUMBNAIL, Beside, Block, Card, Figure, Section, Table, confusion_table, percent
from jaxaffect.reports.regions import region_scores
from jaxaffect.reports.scores import SCORES, class_numbers, classification_scores
from jaxcausvsr.classifier import Classifier, load
from jaxcausvsr.erasure import CURVES, SHARES, erasure_curves
from jaxcausvsr.inference import splits_as_trained
from jaxcausvsr.splits import readable

SHOWN = 10
_MEASURES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "macro_f1": "Macro-F1",
    "calibration_error": "Expected calibration error",
    "deletion": "Area under the deletion curve (lower is better)",
    "deletion_at_random": "The same, for a random region",
    "insertion": "Area under the insertion curve (higher is better)",
    "insertion_at_random": "The same, for a random region",
    "region_pointing": "The map's peak lies in the true region",
    "region_chance": "A random point does",
    "region_precision": "Region precision",
    "region_recall": "Region recall",
    "region_f1": "Region F1",
}


def audit_models(names: Sequence[str], dataset: Dataset, data: str, split: str | None, erased: int) -> Findings:
    classifiers = {name: load(name) for name in names}
    split, examples = _unseen_by_all(classifiers, dataset, data, split)
    order = random.Random(0).sample(range(len(examples)), len(examples))
    tried = order[:erased]
    said, measures, curves, erasures, confusions = {}, {}, {}, [], []
    for name, classifier in classifiers.items():
        labels = class_numbers(examples, classifier.classes)
        classifier.keep_features(examples)
        said[name] = probabilities, maps, *_ = classifier.outputs(examples)
        scores, curves[name] = classification_scores(labels, probabilities), reliability(labels, probabilities)
        confusions.append(confusion_table(name, classifier.classes, scores["confusion"]))
        measures[name] = {score: scores[score] for score in SCORES} | {"calibration_error": curves[name].error}
        erasure = erasure_curves(classifier, [examples[n] for n in tried], probabilities[tried], maps[tried])
        measures[name] |= {curve: float(np.trapezoid(erasure[curve], SHARES)) for curve in CURVES}
        lines = [
            Line(c.replace("_", " "), 100 * SHARES, 100 * y, is_reference="random" in c) for c, y in erasure.items()
        ]
        erasures.append(line_chart(name, lines, "share of the image, %", "probability, %"))
        if marked := [(heat, e.region) for heat, e in zip(maps, examples, strict=True) if e.region]:
            measures[name] |= {f"region_{key}": value for key, value in region_scores(marked).items()}

    rows = [
        [title, *(percent(m[key]) for m in measures.values())]
        for key, title in _MEASURES.items()
        if key in measures[names[0]]
    ]
    notes = [
        f"{name} was trained on region maps."
        for name, c in classifiers.items()
        if c.saved.run["trained_on_region_maps"]
    ]
    table = Table(f"In percent, on {len(examples)} images", ["Measure", *names], rows)
    reading = (
        f"On {len(tried)} images, the map's highest pixels turn grey (deletion), or appear on grey (insertion). If the "
        "region carries the prediction, the predicted class's probability falls and rises sooner than for a region of "
        "the same shape that is moved at random."
    )
    gallery = [_case(examples[n], n, classifiers, said) for n in order[:SHOWN]]
    blocks: list[Block] = [
        Section(f"Models on {split}", [table, *notes, Beside([reliability_chart(curves), *confusions])]),
        Section("Deletion and insertion", [reading, Beside(erasures)]),
        Section("Maps", ["Images drawn at random. Each map is scaled to its own range.", *gallery]),
        Section(f"The surest mistakes of {names[0]}", _mistakes(examples, classifiers, said) or ["It made none."]),
    ]
    return Findings({"split": split, "models": measures}, blocks)


def _unseen_by_all(
    classifiers: Mapping[str, Classifier], dataset: Dataset, data: str, wanted: str | None
) -> tuple[str, list[Example]]:
    cuts = {name: splits_as_trained(classifier, dataset, data) for name, classifier in classifiers.items()}
    first, splits = next(iter(cuts.items()))
    split = choose_split(splits, wanted)
    if other := next((name for name, cut in cuts.items() if cut.get(split) != splits[split]), None):
        raise UserError(f"{other}: its {split} split differs from that of {first}. Audit the two apart.")
    return split, readable(splits[split], data, split)


def _mistakes(
    examples: Sequence[Example], classifiers: Mapping[str, Classifier], said: Mapping[str, Any]
) -> list[Card]:
    name, classifier = next(iter(classifiers.items()))
    probabilities = said[name].probabilities
    wrong = np.flatnonzero(probabilities.argmax(axis=1) != class_numbers(examples, classifier.classes)).tolist()
    return [
        _case(examples[n], n, classifiers, said) for n in sorted(wrong, key=lambda n: -probabilities[n].max())[:SHOWN]
    ]


def _case(example: Example, index: int, classifiers: Mapping[str, Classifier], said: Mapping[str, Any]) -> Card:
    """The image beside each model's map (the paper's Figure 6). With no CAM model, the first classifier's own CAM."""
    assert example.image, "only readable images are audited"
    image = example.image.decode(at_least=THUMBNAIL)
    image.thumbnail((THUMBNAIL, THUMBNAIL), Image.Resampling.BILINEAR)
    figures = [Figure.of(image)]
    if example.region:
        figures.append(Figure.of(example.region.decode().resize(image.size), "The true region"))
    for name, classifier in classifiers.items():
        row = said[name].probabilities[index]
        caption = f"{name}: {classifier.classes[row.argmax()]}, {percent(row.max(), 0)}%"
        figures.append(Figure.of(overlay(image, said[name].maps[index]), caption))
    if all(classifier.settings.variant != "cam" for classifier in classifiers.values()):
        first = next(iter(said))
        figures.append(Figure.of(overlay(image, said[first].cam[index]), f"CAM of the final classifier in {first}"))
    return Card(f"{example.image_name or example.id} is {example.label}", [Beside(figures)])
