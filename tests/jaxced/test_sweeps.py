"""CED's sweeps, and its objective on other models."""

import dataclasses
import os
import shlex
import signal
import subprocess
import sys

import jax
import numpy as np
import pytest
import torch
import transformers
from flax import nnx

import augment
import jaxced
from jaxaffect.data.examples import Example
from jaxaffect.data.sampling import Shares
from jaxaffect.errors import UserError
from jaxaffect.sweeps import Variant
from jaxced.cli import main
from jaxced.inputs import PredictionBatches
from jaxced.parts import Parts
from jaxced.settings import PAIR_MODEL, Settings
from tests.commands import call, read_csv, wait_for
from tests.pages import Page


def toy(sample, **more):
    return {"text_encoder": sample / "bert", "image_encoder": "none", "steps": 3} | more


def test_ones_own_model_compiles_once_for_every_lambda(sample, tmp_path, caplog, capsys):
    variants = [Variant(f"λ = {weight}", {"contrast_weight": weight}) for weight in (0, 0.5, 1)]
    with jax.log_compiles():
        overrides = toy(sample, model="tests.own_models:MeanOfWords")
        result = jaxced.sweep(variants, "quick", sample, tmp_path, overrides, seeds=1)
    assert caplog.text.count("Compiling jit(train_step)") == 1
    workdir = tmp_path / "runs" / sample.name / "contrast_weight=0.5" / "seed-0"
    assert jaxced.evaluate(workdir, sample)["macro_f1"] == result["runs"][1]["macro_f1"]
    command = next(line for line in Page(result["report"]).text.splitlines() if str(workdir) in line)
    status, _, message = call(main, shlex.split(command)[1:], capsys)
    assert status == 0 and "already finished" in message
    audited = jaxced.audit(sample, tmp_path / "audit.html", workdir)
    assert "Relies on: " in (text := Page(audited["report"]).text) and "Attends to: " not in text


@pytest.mark.parametrize(
    ("model", "message"),
    [("os:system", "not a subclass"), ("pip.__main__:X", "MODULE:CLASS"), ("nowhere:X", "PYTHONPATH")],
)
def test_a_name_that_is_no_model(sample, tmp_path, model, message):
    with pytest.raises(UserError, match=message):
        jaxced.train("quick", sample, tmp_path, toy(sample, model=model))


def test_ablations_that_could_not_differ_are_refused(sample, tmp_path):
    with pytest.raises(UserError, match=r"python -m augment.*nothing was run"):
        jaxced.sweep("ablations", "quick", sample, tmp_path, toy(sample, contrast_weight=0))


def test_the_caption_model_reads_a_pair_as_transformers_does(sample):
    pair = {"model": PAIR_MODEL, "target": "paired", "captions": True}
    parts = Parts.named(Settings(**pair, text_encoder=str(sample / "bert"), image_encoder="none"), ["a", "b"])
    post = Example("1", "1", text="Nova Air was awful", span=(0, 8), caption="a terrible mess")
    examples = [post, dataclasses.replace(post, span=None, caption="")]
    batch, order = PredictionBatches(parts.batcher(), parts.posts(examples), Shares())(0)
    h, _ = nnx.jit(lambda model, batch: model(batch))(parts.network().model, jax.tree.map(lambda a: a[0], batch))
    tokenizer = transformers.AutoTokenizer.from_pretrained(sample / "bert")
    bert = transformers.AutoModel.from_pretrained(sample / "bert")
    for slot, index in enumerate(order):
        second = ["Nova Air a terrible mess", None][index]
        with torch.no_grad():
            expected = bert(**tokenizer(post.text, second, return_tensors="pt", return_token_type_ids=True))[0][0, 0]
        np.testing.assert_allclose(h[slot], expected, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "variants"),
    [("main", 4), ("models", 2), ("ablations", 6), ("lambda", 13), ("shortcut", 7), ("recipe", 17)],
)
def test_each_shipped_sweep_runs_to_its_page(sample, tmp_path, write_csv, name, variants):
    for split in ("train", "validation", "test"):
        rows = read_csv(sample / f"{split}.csv")
        write_csv(f"data/{split}.csv", *([*row.values(), "a face"] for row in rows), header=[*rows[0], "caption"])
    augment.augment(tmp_path / "data", tmp_path / "records", images=sample, synonyms="none")
    overrides, data = (
        toy(sample, image_encoder="none" if name == "recipe" else sample / "vit"),
        {"twitter2015": tmp_path / "records"},
    )
    result = jaxced.sweep(name, "quick", data, tmp_path / "out", overrides, seeds=1)
    assert (len(result["runs"]), result["failed"], result["refused"]) == (variants, [], [])
    expected = {"shortcut": "Won back", "recipe": "the last epoch was kept"}.get(name, "Twitter-2015 in the paper")
    assert expected in Page(result["report"]).text


@pytest.mark.slow
def test_a_killed_sweep_resumes_on_two_processes(sample, tmp_path):
    flags = [f"--config.{key}={value}" for key, value in toy(sample).items()]
    words = ["jaxced", "sweep", "ablations", "--config=quick", f"--data={sample}", f"--workdir={tmp_path}", "--seeds=2"]
    process = subprocess.Popen([sys.executable, "-m", *words, *flags], env=os.environ | {"JAX_NUM_CPU_DEVICES": "1"})
    wait_for(lambda: len(list(tmp_path.rglob("scored.json"))) >= 2, process)
    process.send_signal(signal.SIGKILL)
    process.wait()
    finished = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("scored.json")}
    subprocess.check_call([sys.executable, "-m", "jaxaffect.launch", "local", "--processes=2", "--", *words, *flags])
    assert {path: path.stat().st_mtime_ns for path in finished} == finished
    assert len(list(tmp_path.rglob("scored.json"))) == 6
