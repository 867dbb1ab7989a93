"""What users stored with any release must open. The numbered folders here are never written again."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import pytest
from flax import nnx

import jaxced
from augment import augment
from jaxaffect.data.records import read_records
from jaxaffect.errors import UserError
from jaxaffect.training.checkpoints import Checkpoint
from jaxaffect.training.optimizers import adamw
from jaxaffect.training.step import TrainState, split
from jaxced.objective import scalars_at
from tests.formats.write import API, predictions


@pytest.fixture(params=sorted(path.name for path in Path(__file__).parent.glob("[0-9]*")))
def stored(request, tmp_path):
    return shutil.copytree(Path(__file__).parent / request.param, tmp_path / "stored")


def test_models_predict_as_they_did(stored):
    expected = json.loads((stored / "expected.json").read_text())
    assert predictions(stored) == {name: pytest.approx(row, abs=1e-5) for name, row in expected.items()}


def test_the_latest_checkpoint_holds_the_optimiser(stored):
    model = jaxced.load(stored / "jaxced-run")
    _, weights = split(nnx.eval_shape(lambda: model.parts.network(pretrained=False)))
    like = TrainState(weights, jax.eval_shape(adamw(scalars_at(model.settings, 1, 0)).init, weights.params))
    with Checkpoint(stored / "jaxced-run" / "checkpoints" / "latest") as latest:
        assert latest.step == latest.load(like).optimizer[1].count == 2


def test_records_open_and_the_augment_cache_still_answers(stored):
    records = read_records(stored / "records")
    assert records.summary()["splits"]["train"]["kinds"] == {"original": 3, "reversed": 6}
    first = records.splits["train"][0]
    assert (first.target, first.label, first.image.decode().size) == ("Nova Air", "negative", (8, 8))
    options = API | {"cache": stored / "augment-cache"}
    assert augment(stored / "records", stored / "again", dry_run=True, **options)["requests"] == 0
    assert read_records(augment(stored / "records", stored / "again", **options)["out"]) == records


def test_plain_orbax_reads_an_export(stored):
    program = f"""
import sys
from orbax.checkpoint import v1 as ocp
print(ocp.load({str(stored / "jaxced-export" / "weights")!r})["params"]["model"]["classifier"]["kernel"].shape)
assert "jaxaffect" not in sys.modules"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "(4, 3)\n"


@pytest.mark.parametrize(
    ("manifest", "open_it"),
    [
        ("records/jaxaffect.json", read_records),
        ("jaxced-run/run.json", jaxced.load),
        ("jaxced-export/export.json", jaxced.load),
        ("augment-cache/augment-cache.json", lambda path: augment(path.parent / "records", path / "x", cache=path)),
    ],
)
def test_a_newer_or_damaged_manifest_is_refused(stored, manifest, open_it):
    path = stored / manifest
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    with pytest.raises(UserError, match=r"format 99.*Upgrade"):
        open_it(path.parent)
    path.write_text(path.read_text()[:10])
    with pytest.raises(UserError, match="Restore"):
        open_it(path.parent)


@pytest.mark.parametrize(
    ("folder", "files", "open_it"),
    [
        ("records", "*.array_record*", read_records),
        ("jaxced-run", "checkpoints/best/**/d/*", jaxced.load),
        ("jaxced-run", "checkpoints/best/*/_CHECKPOINT_METADATA", jaxced.load),
        ("jaxced-export", "weights/**/d/*", jaxced.load),
        ("jaxced-export", "image_encoder/model.safetensors", jaxced.load),
    ],
)
def test_damaged_contents_are_refused(stored, folder, files, open_it):
    for path in (stored / folder).glob(files):
        os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(UserError, match=r"damaged|has changed"):
        open_it(stored / folder)
