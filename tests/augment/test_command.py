"""The offline stages, from the command line to the records."""

import json
import subprocess
import sys

import pytest

from augment.cli import main
from jaxaffect.data.records import read_records
from jaxaffect.errors import UserError
from jaxced.sample import PLANTED_WORD, write_sample
from tests.commands import call, without


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    write_sample(folder := tmp_path_factory.mktemp("sample"))
    return folder


def test_the_offline_run_needs_no_pytorch_and_repeats_itself(sample, run, tmp_path):
    flags = [sample, "--out", tmp_path / "first", "--synonyms=none", "--json"]
    result = json.loads(subprocess.check_output([*without("augment", "torch", "jax", "openai"), *flags]))
    records = read_records(tmp_path / "first")
    assert records.summary().items() <= result.items()
    assert records == read_records(run(sample, "second")["out"]) != read_records(run(sample, "third", seed=1)["out"])
    assert [result["splits"][name]["kinds"] for name in ("validation", "test")] == [{"original": n} for n in (90, 150)]

    originals = {e.id: e for split in records.splits.values() for e in split if e.kind == "original"}
    made = [e for e in records.splits["train"] if e.kind != "original"]
    assert min(result[kind]["accepted"] for kind in ("reversed", "invariant")) > 100
    assert not {e.text for e in made} & {e.text for e in originals.values()}
    for e in made:
        original = originals[e.original_id]
        assert e.target == original.target
        assert (e.label == original.label) == (e.kind == "invariant")
        assert e.image == (original.image if e.kind == "invariant" else None)
    words = json.loads((tmp_path / "first" / "augment.json").read_text())["biased_words"]
    assert (words[0]["word"], words[0]["label"]) == (PLANTED_WORD, "positive")


def test_the_rewrites_of_one_run_can_be_given_to_another(sample, run, tmp_path):
    first = run(sample, "first", pictures="keep")
    second = run(first["out"], "second", pictures="keep", rewrites=tmp_path / "first" / "rewrites.jsonl")
    texts = [
        {(e.text, e.span, e.label, e.kind) for e in read_records(r["out"]).splits["train"]} for r in (first, second)
    ]
    assert texts[0] == texts[1]
    assert first["reversed"]["accepted"] == second["reversed"]["accepted"]
    assert second["splits"]["train"]["without_image"] == 0


def test_given_rewrites_are_checked_and_later_rows_are_retries(posts, run, tmp_path):
    original = {"original": "Visit number 0 to $T$ today", "target": "Fern Hotel", "label": "POS"}
    rows = [original | {"text": "Lovely visit today"}, original | {"text": "Lovely visit number 0 to $T$ today"}]
    (path := tmp_path / "rewrites.jsonl").write_text("\n".join(map(json.dumps, rows)))
    tally = run(posts, rewrites=path)["reversed"]
    assert (tally["accepted"], tally["skipped"], tally["rejections"]) == (1, 11, {"target_lost": 1})
    path.write_text(json.dumps(rows[1] | {"label": "happy"}))
    with pytest.raises(UserError, match='line 1: unknown label "happy"'):
        run(posts, "other", rewrites=path)
    path.write_text(json.dumps(rows[1] | {"original": "Another $T$"}))
    with pytest.raises(UserError, match="no row's original"):
        run(posts, "other", rewrites=path)


def test_examples_are_dropped_by_id_and_the_gallery_says_so(posts, run, tmp_path):
    def ids(**options):
        return {e.id for e in read_records(run(posts, **options)["out"]).splits["train"]}

    everything = ids()
    (tmp_path / "drop.txt").write_text("train-2-positive\ntrain-5\n")
    dropped = {"train-2-positive", "train-5", "train-5-negative", "train-5-positive"}
    assert everything - ids(drop=tmp_path / "drop.txt") == dropped
    page = (tmp_path / "records" / "gallery" / "index.html").read_text()
    assert all(part in page for part in ("Rejected, dropped", "<mark>Fern Hotel</mark>", "<ins>", "<img"))


def test_only_a_trial_or_the_same_run_is_replaced(posts, run, tmp_path):
    run(posts, limit=1)
    run(posts, seed=1)
    with pytest.raises(UserError, match="another seed"):
        run(posts)
    (tmp_path / "records" / "notes.txt").touch()
    with pytest.raises(UserError, match=r"notes\.txt"):
        run(posts, seed=1)
    with pytest.raises(UserError, match="already holds something else"):
        run(posts, "posts")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--model", "m"], "Add --rewriter openai"),
        (["--shard", "5/4"], "as in 3/8"),
        (["--limit", "0"], "1 or more"),
        (["--drop", "train-99"], "train-99"),
        (["--rewrites", "missing.jsonl"], "missing.jsonl"),
    ],
)
def test_a_mistake_gets_one_message(posts, tmp_path, capsys, flags, message):
    status, _, error = call(main, [posts, "--out", tmp_path / "records", "--synonyms=none", *flags], capsys)
    assert (status, error.count("\n"), message in error) == (2, 1, True)


def test_a_missing_library_names_the_extra(posts, run, monkeypatch):
    monkeypatch.setitem(sys.modules, "diffusers", None)
    with pytest.raises(UserError, match=r"needs diffusers.*\[augment\]"):
        run(posts, pictures="edit")
