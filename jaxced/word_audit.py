"""The biased words of a data set (the paper's Figure 1), before and after augmentation."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from jaxaffect.data.examples import Example
from jaxaffect.language.biased_words import LEVEL, BiasedWord, is_context, target_spans
from jaxaffect.language.words import tokens
from jaxaffect.reports.data_audit import Findings, class_header
from jaxaffect.reports.pages import Block, Cell, Folded, Row, Section, Table, percent

SHOWN = 40
_ALL = ""  # Stands for every post, among the words.


def audit_words(
    words: Sequence[BiasedWord], examples: Sequence[Example], classes: Sequence[str], split: str
) -> Findings:
    """`words` were found among the originals of `examples`."""
    originals = [example for example in examples if example.kind == "original"]
    counts = [_label_counts(originals), *([_label_counts(examples)] if len(originals) < len(examples) else [])]
    titles = ["With that label", "After augmentation"][: len(counts)]

    def share(count: Counter[str | None], label: str) -> float:
        return count[label] / max(count.total(), 1)

    def cell(count: Counter[str | None], label: str) -> Cell:
        text = f"{percent(share(count, label), 0)}% of {count.total()}" if label else str(count.total())
        return Cell(text, shares=[share(count, name) for name in classes])

    def table(some: Sequence[BiasedWord]) -> Table:
        rows: list[Row] = [
            [w.word, w.label, *(cell(c[w.word], w.label) for c in counts), f"{w.q_value:.2g}"] for w in some[:SHOWN]
        ]
        everything: Row = ["(all posts)", "", *(cell(count[_ALL], "") for count in counts), ""]
        return Table("", ["Word", "Goes with", *titles, "False discovery rate"], [everything, *rows])

    certain, doubtful = ([word for word in words if word.is_certain == wanted] for wanted in (True, False))
    blocks: list[Block] = [
        f"Words in {split} that express no sentiment and still go with one label, by Fisher's exact test at a false "
        f"discovery rate of {LEVEL:.0%}: {len(certain)} found. Each post counts once.",
        Table("", class_header(classes), []),
        table(certain),
    ]
    if doubtful:
        blocks.append(Folded(f"{len(doubtful)} weaker ones, many of which are chance", [table(doubtful)]))
    facts = [word._asdict() for word in certain]
    for fact in facts if counts[1:] else ():
        fact["share_after_augmentation"] = share(counts[1][fact["word"]], fact["label"])
    return Findings({"biased_words": facts}, [Section("Biased words", blocks)])


def _label_counts(examples: Sequence[Example]) -> dict[str, Counter[str | None]]:
    """For each word, counted as `find_biased_words` counts."""
    spans, counts = target_spans(examples), defaultdict[str, Counter[str | None]](Counter)
    for text, label in {example.text: example.label for example in reversed(examples)}.items():
        for word in {_ALL} | {token.key for token in tokens(text) if is_context(token, spans.get(text, ()))}:
            counts[word][label] += 1
    return counts
