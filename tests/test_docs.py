"""The commands, examples and links in the README and under docs/."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import augment.cli
import jaxaffect.cli
import jaxaffect.config
import jaxcausvsr.cli
import jaxced.cli
from jaxaffect.encoders import hub
from jaxaffect.encoders.untrained import write_tiny_bert, write_tiny_vit
from jaxaffect.sweeps.variants import load_sweep
from jaxcausvsr import sample as scenes
from jaxcausvsr import settings as causvsr_settings
from jaxced import sample as tweets
from jaxced import settings as ced_settings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MAINS = {"jaxced": jaxced.cli.main, "jaxcausvsr": jaxcausvsr.cli.main, "augment": augment.cli.main}
SETTINGS = {"jaxced": ("ced", ced_settings.Settings), "jaxcausvsr": ("causvsr", causvsr_settings.Settings)}
FILLED_IN = "--data posts/ --workdir runs/own"  # For a command that ends in dots.


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(block):
    """The program and the arguments of each line that calls this package."""
    for line in block.replace("\\\n", " ").splitlines():
        if found := re.match(r"(?:PYTHONPATH=\. |python -m )?(jaxced|jaxcausvsr|augment) (.*)", line):
            yield found[1], shlex.split(found[2].replace("...", FILLED_IN), comments=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_flag_key_config_and_sweep_exists(page, monkeypatch):
    for module in (jaxaffect.cli, augment.cli):
        monkeypatch.setattr(module, "report", lambda *arguments: 0)
    for program, words in (found for kind, block in blocks(page) if kind == "sh" for found in commands(block)):
        assert MAINS[program]([word for word in words if word != "$flags"]) == 0
        if "--config" in words:
            overrides = dict(re.findall(r"--config\.(\w+)=(\S+)", " ".join(words)))
            method, settings = SETTINGS[program]
            jaxaffect.config.load_settings(settings, method, words[words.index("--config") + 1], overrides)
        if words[0] == "sweep":
            load_sweep(SETTINGS[program][0], words[1])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], anchor


@pytest.fixture
def toy_world(tmp_path, monkeypatch):
    """The files and models that the pages take for granted. Every encoder is tiny, and every run takes two steps."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    bert, vit = write_tiny_bert(tmp_path / "bert", tweets.write_sample(Path("posts"))), write_tiny_vit(tmp_path / "vit")
    scenes.write_sample(Path("photos"))
    shutil.copytree("posts", "other_posts")
    Path("new.csv").write_text(Path("posts/test.csv").read_text().replace("images/", "posts/images/"))
    Path("new_photos").mkdir()
    for name in ("cafe.jpg", "beach.jpg", "new_photos/1.jpg"):
        shutil.copy(next(Path("posts/images").iterdir()), name)

    def toy_values(kind, *arguments, read=jaxaffect.config.read_values):
        toy = {"image_size": 32} if kind is causvsr_settings.Settings else {}
        return read(kind, *arguments) | {"steps": 2} | toy

    monkeypatch.setattr(hub, "_download", lambda name: bert if re.search("bert|MiniLM", name) else vit)
    monkeypatch.setattr(jaxaffect.config, "read_values", toy_values)
    monkeypatch.setattr("jaxaffect.sweeps.plan.read_values", toy_values)
    for name in ("ced", "plain"):
        jaxced.train("quick", "posts", f"runs/{name}")
    for name in ("causvsr", "cam"):
        jaxcausvsr.train("quick", "photos", f"runs/{name}", {"variant": name})
    jaxcausvsr.train("paper", "photos", "runs/resnet", {"backbone": "resnet18", "pretrained": False})
    jaxcausvsr.export("runs/resnet", "models/photos", safetensors=True, serving=True)
    jaxced.prepare("posts", "RECORDS")


@pytest.mark.slow
def test_the_pages_run(toy_world):
    """All but the figures' own commands, which need the public data, and those that need an API or a cluster."""
    names, ran = {"jax": jax, "pixels": np.zeros((1, 32, 32, 3), np.uint8)}, 0
    for kind, block in (b for page in PAGES if page.stem not in ("results", "speed") for b in blocks(page)):
        if kind == "python":
            exec(block, names)
            if "class " in block:
                with Path("my_models.py").open("a") as file:
                    file.write(block)
                sys.modules.pop("my_models", None)
        for program, words in commands(block) if kind == "sh" else ():
            if not re.search(r"\$flags|openai|--beam", " ".join(words)):
                for folder in (words[n + 1] for n, word in enumerate(words) if word in ("--out", "--workdir")):
                    shutil.rmtree(folder, ignore_errors=True)
                own = ["photos/" if word == "posts/" and program == "jaxcausvsr" else word for word in words]
                assert MAINS[program](own) == 0, words
                ran += 1
    assert ran > 20
