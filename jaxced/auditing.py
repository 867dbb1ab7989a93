"""`jaxced audit`."""

from collections.abc import Sequence
from typing import Any

from jaxaffect.buckets import written
from jaxaffect.data.posts import POSTS
from jaxaffect.data.reading import Columns
from jaxaffect.data.sources import Data, describe
from jaxaffect.data.splits import choose_split
from jaxaffect.errors import UserError
from jaxaffect.language.biased_words import find_biased_words
from jaxaffect.reports.calibration import reliability, reliability_chart
from jaxaffect.reports.data_audit import Findings, audit_data, model_names
from jaxaffect.reports.pages import Beside, Section, check_page_name, confusion_table, write_page
from jaxaffect.reports.scores import class_numbers, classification_scores
from jaxaffect.storage import PathLike
from jaxced.bag_of_words import BagOfWords
from jaxced.probes import Probes, make_probes, pairs_among, read_pairs
from jaxced.word_audit import audit_words


def audit(
    data: Data,
    out: PathLike,
    model: PathLike | Sequence[PathLike] | None = None,
    *,
    split: str | None = None,
    pairs: Data = None,
    images: PathLike | None = None,
    columns: Columns = None,
    classes: Sequence[str] | None = None,
) -> dict[str, Any]:
    """Writes a page on the data's shortcuts, and on how far each `model` takes them on `split`.

    `pairs` holds counterfactuals that the models have not seen. Without it, the data's own are used.
    """
    check_page_name(out)
    names, dataset = model_names(model), POSTS.naming(columns).open(data, images, classes)
    if not names and (pairs is not None or split):
        raise UserError("audit: --pairs and --split say what to try a model on. Name one with --model.")
    split = choose_split(dataset.splits, split)
    source = "train" if "train" in dataset.splits else split
    words = find_biased_words([example for example in dataset.splits[source] if example.kind == "original"])
    findings = audit_data(dataset) | audit_words(words, dataset.splits[source], dataset.classes, source)
    if names:
        everything = [example for examples in dataset.splits.values() for example in examples]
        if pairs is None:
            found = pairs_among(everything)
            note = "The pairs are from train, so a model may have seen them. " * bool(found)
            note += "Give held-out pairs with --pairs."
        else:
            found, note = read_pairs(pairs, everything, dataset.classes), f"The pairs are from {describe(pairs)}."
        probes = make_probes([example for example in dataset.splits[split] if example.kind == "original"], words, found)
        baseline = BagOfWords(dataset.splits["train"], dataset.classes) if source != split else None
        findings |= _audit_models(names, baseline, probes, describe(data), split, note)
    with written(out) as path:
        write_page(path, f"Audit of {describe(data)}", findings.blocks)
    return findings.facts | {"report": str(out)}


def _audit_models(
    names: Sequence[str], baseline: BagOfWords | None, probes: Probes, data: str, split: str, note: str
) -> Findings:
    # Imported here, so that an audit of data alone does not wait for JAX.
    from jaxced.case_study import case_study
    from jaxced.classifier import load
    from jaxced.model_audit import MIN_GROUP, measure, measure_table

    classifiers = {name: load(name) for name in names}
    said, measures, curves, confusions = {}, {}, {}, []
    for name, classifier in classifiers.items():
        labels = class_numbers(probes.examples, classifier.classes)
        classifier.keep_features([*probes.examples, *(example for pair in probes.pairs for example in pair)])
        said[name] = classifier.probabilities(probes.examples, data)
        measures[name], curves[name] = measure(classifier, probes, said[name]), reliability(labels, said[name])
        confusions.append(
            confusion_table(name, classifier.classes, classification_scores(labels, said[name])["confusion"])
        )
    reading = (
        "A model that takes shortcuts is right where a biased word agrees with the label, and wrong if it conflicts. "
        f"The worst group is among labels crossed with those cases, of {MIN_GROUP} examples or more. {note}"
    )
    counted = {"bag_of_words": measure(baseline, probes, baseline.probabilities(probes.examples))} if baseline else {}
    table = measure_table(measures | counted)
    blocks = [reading, table, Beside([reliability_chart(curves), *confusions])]
    sections = [Section(f"Models on {split}", blocks), Section("Case study", case_study(classifiers, said, probes))]
    return Findings({"split": split, "models": measures, **counted}, list(sections))
