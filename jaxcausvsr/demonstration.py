"""`jaxcausvsr demo`."""

from pathlib import Path
from typing import Any

from jaxaffect.config import load_settings
from jaxaffect.encoders.untrained import require_hub, write_tiny_vit
from jaxaffect.messages import say
from jaxaffect.storage import PathLike
from jaxaffect.training.process import keep_freed_memory
from jaxcausvsr.inference import evaluate, predict
from jaxcausvsr.sample import write_sample
from jaxcausvsr.settings import Settings
from jaxcausvsr.training import train


def demo(workdir: PathLike = "runs/demo/causvsr", tiny: bool = False) -> dict[str, Any]:
    """Trains `quick` and plain CAM on the built-in sample, and scores how often each map points at the true cause."""
    keep_freed_memory()
    folder, overrides = Path(workdir), {}
    sample, runs = folder / "sample", folder / ("tiny-runs" if tiny else "runs")
    write_sample(sample)
    say(f"Wrote drawn, model-labelled scenes to {sample}. In train, the background gives the emotion away.")
    if tiny:
        say("The backbone is tiny and untrained, so the scores show only that everything runs.")
        overrides = {"backbone": write_tiny_vit(folder / "tiny-vit"), "image_size": 64}
    else:
        require_hub(load_settings(Settings, "causvsr", "quick").backbone)
    result: dict[str, Any] = {}
    for variant in ("causvsr", "cam"):
        train("quick", sample, runs / variant, overrides | {"variant": variant})
        scores = evaluate(runs / variant, sample)
        result[variant] = {"accuracy": scores["accuracy"], "peak_in_true_region": scores["regions"]["pointing"]}
    result["chance"] = {"peak_in_true_region": scores["regions"]["chance"]}
    out = predict(runs / "causvsr", sample, folder / "predictions.csv", maps=folder / "maps")["out"]
    return result | {"model": str(runs / "causvsr"), "predictions": out, "maps": str(folder / "maps")}
