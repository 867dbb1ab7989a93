"""Writes one sample of each stored format. Run it once for each new format version, and never over an older one:

python -m tests.formats.write tests/formats/2
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

from PIL import Image

import jaxcausvsr
import jaxced
from augment import augment
from augment.api.connection import Connection
from jaxaffect.encoders import untrained
from jaxaffect.training.checkpoints import forget_place
from tests.augment.server import Server

POSTS = [("Nova Air was awful", "negative"), ("Nova Air was lovely", "positive"), ("Nova Air flies", "neutral")]
# Replies are cached by their server's address. Nothing is sent to this one.
API = {"rewriter": "openai", "model": "small", "synonyms": "none", "base_url": "http://localhost/v1"}


def write(folder):
    os.chdir(scratch := tempfile.mkdtemp())
    Path("posts").mkdir()
    for number in range(3):
        Image.new("RGB", (8, 8), (100 * number, 50, 200)).save(f"posts/{number}.png")
    for split in ("train", "dev"):
        rows = [f"{text} in {split},Nova Air,{number}.png,{label}" for number, (text, label) in enumerate(POSTS)]
        Path(f"posts/{split}.csv").write_text("\n".join(["text,target,image,label", *rows]))

    server = Server()
    named = mock.patch.object(Connection, "server", mock.PropertyMock(return_value=API["base_url"]), create=True)
    with named:
        augment("posts", folder / "records", cache=folder / "augment-cache", **API | {"base_url": server.url})

    untrained._TINY.update(hidden_size=4, num_hidden_layers=1, num_attention_heads=2, intermediate_size=4)
    bert = untrained.write_tiny_bert(Path("bert"), [text for text, _ in POSTS])
    vit = untrained.write_tiny_vit(Path("vit"))
    shared = {"steps": 2, "batch_size": 4, "learning_rate": 0.05, "precision": "float32"}
    ced = shared | {"text_encoder": bert, "image_encoder": vit, "heads": 2}
    jaxced.train("quick", folder / "records", "ced", ced)
    jaxced.export("ced", folder / "jaxced-export")
    jaxced.train("quick", folder / "records", folder / "jaxced-run", ced | {"image_encoder": "none"})
    causvsr = shared | {"backbone": vit, "image_size": 32, "neck_width": 2, "atoms": 2}
    jaxcausvsr.train("quick", "posts", folder / "jaxcausvsr-run", causvsr)
    jaxcausvsr.export(folder / "jaxcausvsr-run", folder / "jaxcausvsr-export")

    forget_place(folder)
    for run in folder.glob("*-run"):
        (run / "run.json").write_text((run / "run.json").read_text().replace(f"{Path(scratch).resolve()}/", ""))
        shutil.rmtree(run / "tensorboard")
        (run / ".lock").unlink(missing_ok=True)
    (folder / "expected.json").write_text(json.dumps(predictions(folder), indent=2) + "\n")


def predictions(folder):
    image = Image.new("RGB", (8, 8), "teal")
    ced = {f"jaxced-{kind}": jaxced.load(folder / f"jaxced-{kind}") for kind in ("run", "export")}
    causvsr = {f"jaxcausvsr-{kind}": jaxcausvsr.load(folder / f"jaxcausvsr-{kind}") for kind in ("run", "export")}
    found = {name: model.predict(POSTS[0][0], "Nova Air", image) for name, model in ced.items()}
    return found | {name: model.predict(image) for name, model in causvsr.items()}


if __name__ == "__main__":
    (target := Path(sys.argv[1]).absolute()).mkdir()
    write(target)
