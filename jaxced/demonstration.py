"""`jaxced demo`."""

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
from jaxced.auditing import audit
from jaxced.inference import predict
from jaxced.probes import CONFLICTS
from jaxced.sample import PLANTED_WORD, write_sample
from jaxced.settings import Settings
from jaxced.training import train


def demo(workdir: PathLike = "runs/demo/ced", tiny: bool = False) -> dict[str, Any]:
    """Augments the built-in sample, trains `quick` with and without CED, and audits the two."""
    keep_freed_memory()
    folder = Path(workdir)
    sample, run, out = folder / "sample", folder / ("tiny-run" if tiny else "run"), folder / "predictions.csv"
    texts = write_sample(sample)
    say(f'Wrote invented, model-labelled tweets to {sample}. In train, "{PLANTED_WORD}" marks the positive ones.')
    overrides: dict[str, Any] = {"steps": 60}  # The same for both models, and enough for so plain a sample.
    if tiny:
        say("The encoders are tiny and untrained, so the scores show only that everything runs.")
        overrides["text_encoder"] = write_tiny_bert(folder / "tiny-bert", texts)
        overrides["image_encoder"] = write_tiny_vit(folder / "tiny-vit")
    else:
        settings = load_settings(Settings, "ced", "quick")
        require_hub(settings.text_encoder, settings.image_encoder)
    records = folder / "records"
    gallery = _augment(sample, records)
    plain = run.with_name(f"{run.name}-plain")
    train("quick", records, run, overrides)
    say("For comparison, the same model with no counterfactuals and no contrastive loss.")
    train("quick", records, plain, overrides | {"kinds": "original", "contrast_weight": 0})
    predict(run, sample, out)
    audited = audit(records, folder / "audit.html", [run, plain])
    shown = {"accuracy": "accuracy", "macro_f1": "macro_f1", "accuracy_where_a_biased_word_misleads": CONFLICTS}
    scores = [{key: found[name]["value"] for key, name in shown.items()} for found in audited["models"].values()]
    paths = {"counterfactuals": gallery, "model": str(run), "predictions": str(out), "audit": audited["report"]}
    return dict(zip(("ced", "plain"), scores, strict=True)) | paths


def _augment(sample: Path, records: Path) -> str:
    """Runs augment's offline stages, and returns the path of their gallery."""
    say("Making counterfactuals by rules.")
    command = [sys.executable, "-m", "augment", str(sample.absolute()), f"--out={records}", "--synonyms=none", "--json"]
    if (done := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
        raise UserError(done.stderr.strip())
    return json.loads(done.stdout)["gallery"]
