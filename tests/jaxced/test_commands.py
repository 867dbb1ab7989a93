"""The commands and `jaxced.load`, as users call them."""

import functools
import json
import shutil
import subprocess

import datasets
import jax
import numpy as np
import pytest
import transformers
from orbax.checkpoint import v1 as ocp
from PIL import Image

import jaxced
from jaxaffect.errors import UserError
from jaxced.cli import main
from tests.commands import call, read_csv, run_offline, without
from tests.pages import HOSTILE, Page


@pytest.fixture
def run(capsys):
    return lambda *words: call(main, words, capsys)


def settings(sample, **more):
    return {"text_encoder": sample / "bert", "image_encoder": sample / "vit", "learning_rate": 2e-3, "epochs": 6} | more


def train_words(sample, workdir, data=None, config="quick", **more):
    overrides = [f"--config.{key}={value}" for key, value in settings(sample, **more).items()]
    return ["train", "--config", config, "--data", data or sample, "--workdir", workdir, *overrides]


def probabilities(rows):
    return np.array([[float(row[f"p_{name}"]) for name in ("negative", "neutral", "positive")] for row in rows])


@pytest.fixture(scope="module")
def trained(sample, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("trained")
    return workdir, jaxced.train("quick", sample, workdir, settings(sample))


@pytest.fixture(scope="module")
def model(trained):
    return jaxced.load(trained[0])


def test_training_learns_and_evaluate_agrees_with_it(run, sample, trained):
    workdir, result = trained
    assert (result["steps"], result["resumed_from"], result["devices"]) == (90, 0, 4)
    logged = [json.loads(line) for line in (workdir / "metrics.jsonl").read_text().splitlines()]
    assert np.mean([line["accuracy"] for line in logged if line["split"] == "train"][-10:]) > 0.8
    page = Page(result["report"])
    assert f"{100 * result['macro_f1']:.1f}" in page.text and "contrastive_loss" in page.chart_texts
    _, scores, _ = run("evaluate", workdir, "--data", sample, "--split", "dev")
    assert (scores["examples"], scores["accuracy"], scores["macro_f1"]) == (90, result["accuracy"], result["macro_f1"])


def test_a_finished_run_returns_its_result_from_records_too(run, sample, trained, tmp_path):
    _, summary, _ = run("prepare", sample, "--out", tmp_path / "records")
    labels = {"negative": 50, "neutral": 50, "positive": 50}
    assert summary["splits"]["test"] == {
        "examples": 150,
        "without_image": 0,
        "labels": labels,
        "kinds": {"original": 150},
    }
    assert run(*train_words(sample, trained[0], tmp_path / "records"))[:2] == (0, trained[1])


def test_other_settings_or_data_are_refused(run, sample, trained, tmp_path):
    status, _, message = run(*train_words(sample, trained[0], seed=3))
    assert status == 2 and "seed was 0 and is 3" in message
    changed = shutil.copytree(sample, tmp_path / "changed")
    (changed / "train.csv").write_text((sample / "train.csv").read_text().replace("awful", "dire"))
    status, _, message = run(*train_words(sample, trained[0], changed))
    assert status == 2 and "the train data has changed" in message


def test_predictions_keep_their_rows_and_do_not_depend_on_the_batch(run, sample, trained, model, tmp_path):
    _, result, _ = run("predict", trained[0], "--data", sample / "test.csv", "--out", tmp_path / "out.csv")
    given, written = read_csv(sample / "test.csv"), read_csv(tmp_path / "out.csv")
    assert result["examples"] == 150
    assert list(written[0]) == [*given[0], "prediction", "p_negative", "p_neutral", "p_positive"]
    assert [{key: row[key] for key in given[0]} for row in written] == given
    alone = [model.predict(row["text"], row["target"], sample / row["image"]) for row in given[::10]]
    np.testing.assert_allclose(probabilities(alone), probabilities(written[::10]), atol=1e-5)
    assert [row["prediction"] for row in alone] == [row["prediction"] for row in written[::10]]


def test_every_form_of_python_input(sample, model):
    row = read_csv(sample / "test.csv")[0]
    text, target, path = row["text"], row["target"], sample / row["image"]
    dataset = datasets.Dataset.from_list([row | {"image": str(path)}]).cast_column("image", datasets.Image())
    results = [
        model.predict(text, target, path),
        model.predict(text.replace(target, "$T$"), target, Image.open(path)),
        model.predict(row, images=sample),
        *model.predict([text], [target], [path.read_bytes()]),
        *model.predict(dataset),
    ]
    assert all(result == results[0] for result in results)
    assert model.predict(text, target) != results[0] != model.predict(text, image=path)
    assert model.predict([]) == []
    with pytest.raises(UserError, match="no readable image"):
        model.predict(text, target, "gone.png")
    with pytest.raises(UserError, match="2 texts came with 1 targets"):
        model.predict([text, text], [target])


def test_missing_and_unreadable_images_are_masked_and_counted(sample, model, capsys):
    text, good = "Nova Air was awful", sample / "images" / "test-positive-0.png"
    results = probabilities(model.predict([text] * 4, "Nova Air", [good, "gone.png", b"junk", None]))
    assert "in 3 of 4 examples" in capsys.readouterr().err
    np.testing.assert_allclose(results[1:], probabilities([model.predict(text, "Nova Air")] * 3), atol=1e-5)


def test_labels_are_matched_by_name(run, sample, trained, model, write_csv):
    rows = [row for row in read_csv(sample / "test.csv") if row["label"] == "positive"]
    data = write_csv("only.csv", *(row.values() for row in rows), header=rows[0])
    expected = np.mean([row["prediction"] == "positive" for row in model.predict(rows, images=sample)])
    assert run("evaluate", trained[0], "--data", data, "--images", sample)[1]["accuracy"] == expected


def test_the_audit_agrees_with_predictions(run, sample, trained, model, tmp_path, write_csv):
    rows = read_csv(sample / "test.csv")
    edits = [(f"{row['target']} was awful", row["target"], "negative", row["text"]) for row in rows[2::3]]
    pairs = write_csv("pairs.csv", *edits, header=("text", "target", "label", "original"))
    _, result, _ = run("audit", sample, "--model", trained[0], "--pairs", pairs, "--out", tmp_path / "audit.html")
    (found,) = ({name: m["value"] for name, m in measures.items()} for measures in result["models"].values())

    def said(rows):
        return np.array([row["prediction"] for row in model.predict(rows, images=sample)])

    labels = np.array([row["label"] for row in rows])
    right, edited = said(rows) == labels, said([{"text": text, "target": target} for text, target, *_ in edits])
    assert found["accuracy"] == pytest.approx(right.mean())
    assert found["conflicts"] < found["agrees"]
    assert found["reversed_pairs_both_right"] == pytest.approx(np.mean(right[2::3] & (edited == "negative")))
    shuffled = run("evaluate", trained[0], "--data", sample, "--shuffle-images")[1]["accuracy"]
    assert found["lost_to_shuffled_images"] == pytest.approx(right.mean() - shuffled)
    assert Page(result["report"]).pictures >= 8


def test_tweets_stay_text_in_the_case_study(sample, trained, tmp_path, write_csv):
    posts = [(f"Bo {text}", "Bo", "neutral", "images/test-neutral-0.png") for text in HOSTILE]
    data = write_csv("test.csv", *posts, header=("text", "target", "label", "image"))
    page = Page(jaxced.audit(data, tmp_path / "audit.html", trained[0], images=sample)["report"])
    assert all(text in page.text for text in HOSTILE)


def test_a_lone_file_without_images(run, sample, tmp_path):
    data = shutil.copy(sample / "test.csv", tmp_path)
    status, _, message = run(*train_words(sample, tmp_path / "run", data))
    assert status == 2 and "--images" in message and "--config.image_encoder=none" in message
    status, result, message = run(*train_words(sample, tmp_path / "run", data, image_encoder="none", steps=2))
    assert (status, result["steps"]) == (0, 2) and "held out from train" in message
    assert run("evaluate", tmp_path / "run", "--data", data)[1]["examples"] == 150


def test_images_alone_with_some_missing_and_a_changed_encoder(run, sample, tmp_path):
    data = shutil.copytree(sample, tmp_path / "data")
    (data / "images" / "train-positive-0.png").write_bytes(b"junk")
    broken = sum(row["image"].endswith("train-positive-0.png") for row in read_csv(data / "train.csv"))
    status, _, message = run(*train_words(data, tmp_path / "run", text_encoder="none", target="apart", steps=2))
    assert status == 0 and f"in {broken} of 480 examples" in message
    (data / "vit" / "preprocessor_config.json").write_text('{"size": 48}')
    status, _, message = run("evaluate", tmp_path / "run", "--data", data)
    assert status == 2 and "has changed since the model" in message


def test_paper_asks_for_counterfactuals(run, sample, tmp_path):
    status, _, message = run(*train_words(sample, tmp_path / "run", config="paper"))
    assert status == 2 and f"python -m augment {sample} --out" in message
    assert not (tmp_path / "run").exists()


def test_a_folder_that_is_no_model(run, sample, tmp_path):
    status, _, message = run("evaluate", tmp_path, "--data", sample)
    assert status == 2 and message.count("\n") == 1 and "holds no run" in message


@pytest.mark.slow
def test_the_demo_with_no_hub_no_pytorch_and_no_tensorflow(tmp_path):
    refused, result = run_offline("jaxced", tmp_path)
    assert refused.returncode == 2 and "--tiny" in refused.stderr and "Traceback" not in refused.stderr
    assert len(read_csv(tmp_path / result["predictions"])) == 150
    assert "<ins>" in (tmp_path / result["counterfactuals"]).read_text()
    assert "After augmentation" in Page(tmp_path / result["audit"]).text


@pytest.mark.parametrize("package", ["jaxced", "jaxcausvsr"])
def test_help_needs_no_heavy_import(package):
    assert b"--config.KEY=VALUE" in subprocess.check_output([*without(package, "jax", "numpy"), "train", "--help"])


def test_an_export_travels(run, sample, trained, model, tmp_path):
    flags = ["--out", tmp_path / "first", "--data", sample, "--safetensors", "--serving"]
    assert run("export", trained[0], *flags)[0] == 0
    assert "already holds" in run("export", trained[0], *flags[:2])[2]
    folder, rows = (tmp_path / "first").rename(tmp_path / "moved"), read_csv(sample / "test.csv")[:3]
    assert str(sample) not in (folder / "export.json").read_text() + (card := (folder / "README.md").read_text())
    assert f"| validation | {trained[1]['accuracy']:.4f} |" in card and "| test |" in card
    expected = model.predict(rows, images=sample)
    assert jaxced.load(folder).predict(rows, images=sample) == expected

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder / "encoder")
    encoded = tokenizer([row["text"] for row in rows], padding="max_length", max_length=128, return_tensors="np")
    is_target = np.zeros((3, 128), bool)
    for n, row in enumerate(rows):
        start = row["text"].index(row["target"])
        is_target[n, encoded.char_to_token(n, start) : encoded.char_to_token(n, start + len(row["target"]) - 1) + 1] = 1
    inputs = {
        "tokens": encoded["input_ids"].astype(np.int32),
        "segments": encoded["attention_mask"].astype(np.int32),
        "is_target": is_target,
        "pixels": np.stack([Image.open(sample / row["image"]).resize((32, 32), Image.BILINEAR) for row in rows]),
        "has_image": np.ones(3, bool),
    }
    served = jax.export.deserialize(bytearray((folder / "serving.jaxexport").read_bytes())).call(inputs)
    np.testing.assert_allclose(served["probabilities"], probabilities(expected), atol=1e-5)

    bert = transformers.AutoModel.from_pretrained(folder / "encoder")
    tuned = ocp.load(folder / "weights")["params"]["model"]["encoder"]["layers"]["1"]["feed_forward"]["up"]["kernel"]
    np.testing.assert_array_equal(bert.encoder.layer[1].intermediate.dense.weight.detach().T, tuned)


def test_a_model_starts_a_run_on_other_classes(run, sample, trained, tmp_path, write_csv):
    rows = [row for row in read_csv(sample / "test.csv") if row["label"] != "neutral"]
    data = write_csv("two.csv", *(row.values() for row in rows), header=rows[0])
    words = ["train", "--config", "quick", "--data", data, "--images", sample, "--workdir", tmp_path / "run"]
    words += [f"--config.init_from={trained[0]}", "--config.steps=1", "--config.learning_rate=1e-9"]
    assert "Leave target out" in run(*words, "--config.target=apart")[2]
    status, _, message = run(*words)
    assert status == 0 and "start anew: classifier" in message
    old, new = (ocp.load(next(path.glob("checkpoints/best/[0-9]*"))) for path in (trained[0], tmp_path / "run"))
    old, new = old["params"]["model"], new["params"]["model"]
    assert (old.pop("classifier")["bias"].shape, new.pop("classifier")["bias"].shape) == ((3,), (2,))
    jax.tree.map(functools.partial(np.testing.assert_allclose, atol=1e-6), old, new)
    assert jaxced.load(tmp_path / "run").classes == ("negative", "positive")
