"""The commands and `jaxcausvsr.load`, as users call them."""

import shutil

import datasets
import jax
import numpy as np
import pytest
import safetensors.numpy
import timm
import transformers
from PIL import Image

import jaxcausvsr
from jaxaffect.encoders.untrained import write_tiny_vit
from jaxaffect.errors import UserError
from jaxcausvsr.cli import main
from tests.commands import call, read_csv, run_offline
from tests.pages import Page

COLOURS = {"awe": (40, 60, 220), "fear": (30, 30, 30), "joy": (240, 220, 40)}


@pytest.fixture
def run(capsys):
    return lambda *words: call(main, words, capsys)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Folders by class, with no splits, and one broken file."""
    folder, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for name, colour in COLOURS.items():
        (folder / name).mkdir()
        for number in range(20):
            pixels = (colour + rng.integers(-15, 15, (30 + number, 48, 3))).astype(np.uint8)
            Image.fromarray(pixels).save(folder / name / f"{number}.png")
    (folder / "joy" / "broken.jpg").write_text("not an image")
    return folder


def train_words(data, workdir, **settings):
    overrides = [f"--config.{key}={value}" for key, value in ({"image_size": 32, "neck_width": 8} | settings).items()]
    return ["train", "--config", "quick", "--data", data, "--workdir", workdir, *overrides]


@pytest.fixture(scope="module")
def trained(photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    settings = {"backbone": write_tiny_vit(folder / "vit"), "image_size": 32, "test_share": 0.2, "views": 3}
    result = jaxcausvsr.train("quick", photos, folder / "run", settings | {"learning_rate": 0.01})
    shutil.rmtree(folder / "vit")  # The run holds its own copy.
    return folder / "run", result


def test_evaluate_finds_the_splits_that_training_cut(run, photos, trained):
    workdir, result = trained
    _, test, _ = run("evaluate", workdir, "--data", photos)
    assert (test["split"], test["accuracy"], test["classes"]) == ("test", 1.0, list(COLOURS))
    assert test["confusion"] == (4 * np.eye(3)).tolist() and "regions" not in test
    sizes = [run("evaluate", workdir, "--data", photos, "--split", name)[1] for name in ("train", "val")]
    assert sum(scores["examples"] for scores in (*sizes, test)) == 60
    assert sizes[1]["accuracy"] == result["accuracy"] and not result["trained_on_region_maps"]


def test_other_data_is_scored_whole_unless_it_has_a_new_class(run, photos, trained, tmp_path):
    shutil.copytree(photos / "joy", tmp_path / "joy")
    _, scores, message = run("evaluate", trained[0], "--data", tmp_path)
    assert scores["examples"] == 20 and "joy/broken.jpg" in message
    shutil.copytree(photos / "awe", tmp_path / "calm")
    status, _, message = run("evaluate", trained[0], "--data", tmp_path)
    assert status == 2 and 'no class "calm"' in message


def test_predict_keeps_every_row_and_draws_maps_in_each_shape(run, photos, trained, tmp_path):
    out, maps = tmp_path / "out.csv", tmp_path / "maps"
    _, result, _ = run("predict", trained[0], "--data", photos / "joy", "--out", out, "--maps", maps)
    *rows, broken = read_csv(out)
    assert (result["examples"], result["unreadable"]) == (21, 1)
    assert list(broken)[:5] == ["image", "prediction", "p_awe", "p_fear", "p_joy"]
    assert (broken["image"], broken["prediction"], broken["error"]) == ("broken.jpg", "", "it is not an image file")
    assert [(row["prediction"], Image.open(row["map"]).size) for row in rows] == [
        ("joy", (48, 30 + n)) for n in range(20)
    ]
    alone = jaxcausvsr.load(trained[0]).predict(photos / "joy" / "7.png")
    assert alone["p_awe"] == pytest.approx(float(rows[7]["p_awe"]), abs=1e-6)


def test_every_form_of_python_input(photos, trained):
    model, path = jaxcausvsr.load(trained[0]), photos / "awe" / "3.png"
    dataset = datasets.Dataset.from_dict({"image": [str(path)]}).cast_column("image", datasets.Image())
    results = [model.predict(form) for form in (path, str(path), path.read_bytes(), Image.open(path))]
    assert all(result == results[0] for result in [*results, *model.predict(dataset)])
    drawn, missing = model.predict([Image.new("L", (1, 1)), "gone.png"], maps=True)
    assert (drawn["map"].shape, drawn["overlay"].size, missing["prediction"]) == ((4, 4), (1, 1), None)
    with pytest.raises(UserError, match=r"gone\.png: the file is missing"):
        model.predict("gone.png")


def test_a_trainable_backbone_with_folds_and_region_maps_needs_no_hub(run, photos, tmp_path, write_csv):
    files = [(path, path.parent.name) for path in sorted(photos.glob("*/*.png"))]
    rows = [(path, label, files[0][0], 1 + n % 3 if n % 20 else 3) for n, (path, label) in enumerate(files)]
    data = write_csv("all.csv", *rows, header=("image", "label", "region", "fold"))
    untrained = {"backbone": "timm/resnet18.a1_in1k", "pretrained": False, "freeze_backbone": False, "fusion_stage": 2}
    words = train_words(data, tmp_path / "run", **untrained, region_maps=True, steps=2, fold=3, batch_size=4)
    assert run(*words)[1]["trained_on_region_maps"]
    _, scores, _ = run("evaluate", tmp_path / "run", "--data", data)
    assert scores["examples"] == scores["regions"]["examples"] == sum(row[-1] == 3 for row in rows)
    assert scores["trained_on_region_maps"]

    assert run("export", tmp_path / "run", "--out", tmp_path / "export", "--safetensors")[0] == 0
    encoder = timm.create_model(f"local-dir:{tmp_path / 'export' / 'encoder'}", pretrained=True)
    stored = safetensors.numpy.load_file(tmp_path / "export" / "weights.safetensors")
    np.testing.assert_array_equal(encoder.bn1.running_var, stored["encoder.stem.0.variance"])
    np.testing.assert_array_equal(encoder.conv1.weight.detach().permute(2, 3, 1, 0), stored["encoder.stem.0.kernel"])


def test_an_export_serves_and_starts_another_run(run, photos, trained, tmp_path):
    assert run("export", trained[0], "--out", tmp_path / "export", "--serving", "--safetensors")[0] == 0
    paths = [photos / "awe" / "3.png", photos / "joy" / "4.png"]
    expected = jaxcausvsr.load(trained[0]).predict(paths, maps=True)
    program = jax.export.deserialize(bytearray((tmp_path / "export" / "serving.jaxexport").read_bytes()))
    served = program.call({"pixels": np.stack([Image.open(path).resize((32, 32), Image.BILINEAR) for path in paths])})
    np.testing.assert_allclose(served["probabilities"][:, 0], [row["p_awe"] for row in expected], atol=1e-5)
    np.testing.assert_allclose(served["map"], [row["map"] for row in expected], atol=1e-4)
    assert transformers.AutoModel.from_pretrained(tmp_path / "export" / "encoder").config.hidden_size == 48

    for name in ("awe", "joy"):
        shutil.copytree(photos / name, tmp_path / "two" / name)
    words = ["train", "--config", "quick", "--data", tmp_path / "two", "--workdir", tmp_path / "run"]
    status, _, message = run(*words, f"--config.init_from={tmp_path / 'export'}", "--config.image_size=32")
    assert status == 0 and "gcem, detectors, classifier" in message


def test_the_audit_erases_what_the_map_shows(run, photos, trained, tmp_path):
    _, result, _ = run("audit", photos, "--model", trained[0], "--erased", 3, "--out", tmp_path / "audit.html")
    (found,) = result["models"].values()
    assert (result["split"], found["accuracy"], result["splits"]["train"]["without_image"]) == ("test", 1, 1)
    page = Page(result["report"])
    assert "insertion at random" in page.chart_texts and page.pictures >= 30 and "CAM of" in page.text


def test_cep_on_ones_own_backbone(run, photos, tmp_path):
    words = train_words(photos, tmp_path / "run", backbone="tests.own_models:Patches", learning_rate=0.02)
    assert "freeze_backbone=false" in run(*words)[2]
    assert run(*words, "--config.freeze_backbone=false")[1]["accuracy"] == 1
    assert jaxcausvsr.load(tmp_path / "run").predict(photos / "joy" / "0.png", maps=True)["map"].shape == (4, 4)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "variants"), [("main", 3), ("ablations", 5), ("stages", 4)])
def test_each_shipped_sweep_runs_to_its_page(photos, tmp_path, name, variants):
    overrides = {"backbone": write_tiny_vit(tmp_path / "vit"), "image_size": 32, "test_share": 0.2, "steps": 3}
    result = jaxcausvsr.sweep(name, "quick", {"FI": photos}, tmp_path / "out", overrides, seeds=2)
    assert (len(result["runs"]), result["failed"], result["refused"]) == (2 * variants, [], [])
    assert "not run" in Page(result["report"]).text


def test_a_class_with_no_readable_image(run, photos, tmp_path):
    data = shutil.copytree(photos, tmp_path / "data")
    (data / "calm").mkdir()
    (data / "calm" / "1.jpg").write_text("junk")
    status, _, message = run(*train_words(data, tmp_path / "run"))
    assert status == 2 and 'the class "calm" has no readable image' in message


@pytest.mark.slow
def test_the_demo_with_no_hub_no_pytorch_and_no_tensorflow(tmp_path):
    refused, result = run_offline("jaxcausvsr", tmp_path)
    assert refused.returncode == 2 and "--tiny" in refused.stderr and "Traceback" not in refused.stderr
    assert result["chance"]["peak_in_true_region"] <= 0.1
    assert len(list((tmp_path / result["maps"]).rglob("*.jpg"))) == 100


@pytest.mark.slow
def test_the_map_finds_the_cause_without_region_maps(download, tmp_path):
    download("facebook/dinov2-small")
    assert jaxcausvsr.demo(tmp_path)["causvsr"]["peak_in_true_region"] >= 0.9
