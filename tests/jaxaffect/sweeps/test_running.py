"""The sweep, over a method whose runs take no time: each is right as often as its learning rate says."""

import dataclasses
import json

import numpy as np
import pytest

from jaxaffect.cli import report
from jaxaffect.config import load_settings
from jaxaffect.data.posts import POSTS
from jaxaffect.errors import UserError
from jaxaffect.sweeps import Variant
from jaxaffect.sweeps.method import Method
from jaxaffect.sweeps.running import run_sweep
from jaxaffect.training.settings import TrainerSettings
from tests.commands import read_csv
from tests.pages import HOSTILE, Page

VARIANTS = [Variant("base", {}, {"Books": [91.5], "Films": [80]}), Variant("better", {"learning_rate": 0.9})]


class Toy:
    def __init__(self, folder):
        self.folder, self.trained, self.faults = folder, [], {}
        benchmarks = {"Books": "books", "Films": "films"}
        self.method = Method(
            *("toy", "ced", TrainerSettings, POSTS, ["accuracy"], benchmarks, self.train, self.classify),
            same=lambda example: example.text,
            in_effect=lambda settings, dataset: dataclasses.asdict(settings),
        )

    def train(self, config, data, workdir, overrides, **options):
        settings = load_settings(TrainerSettings, "ced", config, overrides)
        if fault := self.faults.pop((settings.learning_rate, settings.seed), None):
            raise fault
        self.trained.append(settings)
        workdir.mkdir(parents=True, exist_ok=True)
        lines = [{"split": "train", "classification_loss": 1.0}, {"split": "validation", "macro_f1": 0.5}]
        (workdir / "metrics.jsonl").write_text("".join(json.dumps({"step": 1} | line) + "\n" for line in lines))

    def classify(self, workdir, examples):
        settings, labels = self.trained[-1], np.array([example.label == "positive" for example in examples])
        wrong = np.random.default_rng(settings.seed).random(len(labels)) > settings.learning_rate
        return labels.astype(int).tolist(), (labels ^ wrong).astype(int).tolist()

    def sweep(self, variants=VARIANTS, data="data/books", **options):
        data = self.folder / data
        return run_sweep(self.method, variants, {"learning_rate": 0.6}, data, self.folder / "out", **options)


@pytest.fixture
def toy(tmp_path, write_csv):
    for split in ("train", "dev", "test"):
        rows = [(f"{split} {n}", ("negative", "positive")[n % 2]) for n in range(60)]
        write_csv(f"data/books/{split}.csv", *rows, header=("text", "label"))
    return Toy(tmp_path)


def test_the_page_and_its_tables(toy):
    result = toy.sweep()
    better = [run["accuracy"] for run in result["runs"] if run["variant"] == "better"]
    assert [(run["variant"], run["seed"]) for run in result["runs"]] == [
        (v.name, s) for s in range(3) for v in VARIANTS
    ]
    cell = f"{100 * np.mean(better):.1f} ± {100 * np.std(better, ddof=1):.1f}"
    assert cell in Page(result["report"]).text
    markdown = (toy.folder / "out/sweep.md").read_text()
    assert f"| better | {cell} |  | not run |  |" in markdown and "| 91.50 | not run | 80.00 |" in markdown
    rows = {(r["data"], r["variant"], r["score"]): r for r in read_csv(toy.folder / "out/sweep.csv")}
    assert float(rows["books", "better", "accuracy"]["mean"]) == pytest.approx(np.mean(better))
    assert float(rows["books", "better", "accuracy"]["bootstrap_p"]) < 0.01
    assert rows["Films", "base", "accuracy"]["status"] == "not run"


def test_a_sweep_that_was_stopped_repeats_no_run(toy):
    toy.faults[0.9, 1] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        toy.sweep()
    result = toy.sweep()
    assert (len(toy.trained), len(set(toy.trained)), len(result["runs"])) == (6, 6, 6)
    assert toy.sweep() == result and len(toy.trained) == 6


def test_a_failed_run_is_shown_and_tried_again(toy, capsys):
    toy.faults[0.9, 1] = RuntimeError("a fault")
    assert report(toy.sweep, "sweep", as_json=True) == 1
    result = json.loads(capsys.readouterr().out)
    assert result["failed"] == [{"data": "books", "variant": "better", "seed": 1, "reason": "RuntimeError: a fault"}]
    assert all(words in Page(result["report"]).text for words in ("a fault", "(2 of 3 seeds)"))
    assert toy.sweep()["failed"] == [] and len(toy.trained) == 6


def test_shards_add_up_to_the_whole(toy):
    first = toy.sweep(shard="1/2")
    assert len(first["runs"]) == 3 and "pending" in Page(first["report"]).text
    assert len(toy.sweep(shard="2/2")["runs"]) == len(toy.trained) == 6


def test_a_variant_that_could_not_differ_is_refused(toy):
    same = Variant("same", {"learning_rate": "0.60", "remat": True})
    with pytest.raises(UserError, match=r'could not differ from "base".*nothing was run'):
        toy.sweep([VARIANTS[0], same])
    result = toy.sweep([*VARIANTS, same], seeds=1)
    assert ([run["variant"] for run in result["runs"]], result["refused"][0]["variant"]) == (["base", "better"], "same")


def test_other_settings_are_refused_before_any_run(toy):
    toy.sweep(seeds=1)
    with pytest.raises(UserError, match="epochs was 8 and is 2"):
        toy.sweep(overrides={"epochs": 2})
    assert len(toy.trained) == 2


def test_no_epoch_is_chosen_on_the_reported_split(toy):
    (toy.folder / "data/books/test.csv").unlink()
    assert "Scores are on validation, and each epoch was chosen on a part cut" in Page(toy.sweep()["report"]).text
    assert {settings.validation for settings in toy.trained} == {"cut"}
    assert "Scores are on held-out train" in Page(toy.sweep(tune=True)["report"]).text
    with pytest.raises(UserError, match="no split to report on"):
        toy.sweep(data="data/books/train.csv")


def test_a_folder_of_data_sets(toy):
    assert {run["data"] for run in toy.sweep(data="data", seeds=1)["runs"]} == {"books"}


def test_names_stay_text(toy):
    rates = (0.6, 0.7, 0.8)
    result = toy.sweep([Variant(name, {"learning_rate": rate}) for name, rate in zip(HOSTILE, rates, strict=True)])
    page = Page(result["report"])
    assert all(name in page.text and name in page.chart_texts for name in HOSTILE)
    assert "learning_rate" in page.chart_texts
    assert "'=1+1" in {row["variant"] for row in read_csv(toy.folder / "out/sweep.csv")}
    assert r"50\% \& \$x\_1\$ & " in (toy.folder / "out/sweep.tex").read_text()
    assert r"| \<script\>alert(1)\</script\> |" in (toy.folder / "out/sweep.md").read_text()
    assert "--config.learning_rate=0.7" in page.text


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("yield Variant('a', {'epoch': 2})", 'mine, "a": config: there is no key "epoch". Did you mean "epochs"'),
        ("yield 1 / 0", "line 3: ZeroDivisionError"),
        ("yield 'a'", "must give one or more variants"),
        ("return [Variant('a')] * 2", "two variants have this name"),
        ("yield Variant('a', {'seed': 1})", "sets seed"),
    ],
)
def test_a_mistake_in_a_sweeps_file(toy, body, message):
    (path := toy.folder / "mine.py").write_text(f"from jaxaffect.sweeps import Variant\ndef get_sweep():\n    {body}\n")
    with pytest.raises(UserError, match=message):
        toy.sweep(path)
