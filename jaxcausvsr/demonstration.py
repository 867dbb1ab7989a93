"""`jaxcausvsr demo`."""

from pathlib import Path
from typing import Any

from jaxaffect.config import load_settings
from jaxaffect.encoders.untrained import require_hub, write_tiny_vit
from jaxaffect.messages import say
from jaxaffect.storage import PathLike
from jaxaffect.training.process import keep_freed_memory
from jaxcausvsr.auditing import audit
from jaxcausvsr.inference import predict
from jaxcausvsr.sample import write_sample
from jaxcausvsr.settings import Settings
from jaxcausvsr.training import train

# The scenes have no label noise, so they need less regularisation than photos. One view keeps the demo short.
FOR_DRAWINGS: dict[str, Any] = {"epochs": 8, "weight_decay": 0.05, "dropout": 0.2, "views": 1}


def demo(workdir: PathLike = "runs/demo/causvsr", tiny: bool = False) -> dict[str, Any]:
    """Trains `quick` and plain CAM on the built-in sample, and audits whether their maps point at the true cause."""
    keep_freed_memory()
    folder, overrides = Path(workdir), dict(FOR_DRAWINGS)
    sample, runs = folder / "sample", folder / ("tiny-runs" if tiny else "runs")
    write_sample(sample)
    say(f"Wrote drawn, model-labelled scenes to {sample}. In train, the background gives the emotion away.")
    if tiny:
        say("The backbone is tiny and untrained, so the scores show only that everything runs.")
        overrides |= {"backbone": write_tiny_vit(folder / "tiny-vit"), "image_size": 64}
    else:
        require_hub(load_settings(Settings, "causvsr", "quick").backbone)
    models = {variant: runs / variant for variant in ("causvsr", "cam")}
    for variant, run in models.items():
        train("quick", sample, run, overrides | {"variant": variant})
    audited = audit(sample, folder / "audit.html", list(models.values()), erased=4)
    out = predict(runs / "causvsr", sample, folder / "predictions.csv", maps=folder / "maps")["out"]
    result: dict[str, Any] = {}
    for variant, found in zip(models, audited["models"].values(), strict=True):
        result[variant] = {"accuracy": found["accuracy"], "peak_in_true_region": found["region_pointing"]}
    result["chance"] = {"peak_in_true_region": found["region_chance"]}
    paths = {"model": runs / "causvsr", "predictions": out, "maps": folder / "maps", "audit": audited["report"]}
    return result | {name: str(path) for name, path in paths.items()}
