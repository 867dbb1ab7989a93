"""`jaxced demo`."""

import csv
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from jaxaffect.config import load_settings
from jaxaffect.encoders.untrained import require_hub, write_tiny_bert, write_tiny_vit
from jaxaffect.errors import UserError
from jaxaffect.messages import say
from jaxaffect.storage import PathLike
from jaxaffect.training.process import keep_freed_memory
from jaxced.inference import evaluate, predict
from jaxced.sample import PLANTED_WORD, write_sample
from jaxced.settings import Settings
from jaxced.training import train


def demo(workdir: PathLike = "runs/demo/ced", tiny: bool = False) -> dict[str, Any]:
    """Augments the built-in sample, trains `quick`, and scores it on test and where the planted word misleads."""
    keep_freed_memory()
    folder = Path(workdir)
    sample, run, out = folder / "sample", folder / ("tiny-run" if tiny else "run"), folder / "predictions.csv"
    texts = write_sample(sample)
    say(f'Wrote invented, model-labelled tweets to {sample}. In train, "{PLANTED_WORD}" marks the positive ones.')
    overrides: dict[str, Any] = {}
    if tiny:
        say("The encoders are tiny and untrained, so the scores show only that everything runs.")
        overrides["text_encoder"] = write_tiny_bert(folder / "tiny-bert", texts)
        overrides["image_encoder"] = write_tiny_vit(folder / "tiny-vit")
    else:
        settings = load_settings(Settings, "ced", "quick")
        require_hub(settings.text_encoder, settings.image_encoder)
    records = folder / "records"
    gallery = _augment(sample, records)
    train("quick", records, run, overrides)
    scores = evaluate(run, sample)
    predict(run, sample, out)
    with out.open(encoding="utf-8", newline="") as file:
        misled = [row for row in csv.DictReader(file) if PLANTED_WORD in row["text"] and row["label"] != "positive"]
    return {
        "accuracy": scores["accuracy"],
        "macro_f1": scores["macro_f1"],
        "accuracy_where_planted_word_misleads": sum(row["prediction"] == row["label"] for row in misled) / len(misled),
        "counterfactuals": gallery,
        "model": str(run),
        "predictions": str(out),
    }


def _augment(sample: Path, records: Path) -> str:
    """Runs augment's offline stages, and returns the path of their gallery."""
    say("Making counterfactuals by rules.")
    command = [sys.executable, "-m", "augment", str(sample.absolute()), f"--out={records}", "--synonyms=none", "--json"]
    if (done := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
        raise UserError(done.stderr.strip())
    return json.loads(done.stdout)["gallery"]
