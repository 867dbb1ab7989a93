"""The package as users install it."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGES = {name: name for name in ("augment", "jaxaffect", "jaxcausvsr", "jaxced")}
PACKAGES |= {name: f"jaxaffect/{name}" for name in ("configs", "launch")}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy, so that building leaves nothing in the tree."""
    folder = tmp_path_factory.mktemp("source")
    for name in PACKAGES:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, source], check=True)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file_and_runs_from_another_folder(source, wheel, tmp_path):
    expected = {
        f"{installed}/{path.relative_to(source / name)}"
        for name, installed in PACKAGES.items()
        for path in (source / name).rglob("*")
        if path.suffix in (".py", ".html")
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
        archive.extractall(tmp_path / "site")
    program = """
import jaxced.cli
from jaxaffect.config import find_file
assert "/site/" in jaxced.cli.__file__ and "/site/" in str(find_file("best", "jaxaffect.configs.ced", "config"))
raise SystemExit(jaxced.cli.main(["audit", "posts.csv", "--out", "audit.html"]))"""
    (tmp_path / "posts.csv").write_text("text,label\ngood,pos\nbad,neg\n")
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)
    assert "Label balance" in (tmp_path / "audit.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("python", ["python3.11", "python3.13"])
def test_both_demos_in_an_empty_environment(source, wheel, python, tmp_path):
    if not shutil.which(python) or subprocess.run([python, "-m", "venv", tmp_path / "venv"], check=False).returncode:
        pytest.skip(f"{python} is not on the PATH")
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (
        ["init"],
        ["add", *PACKAGES, "pyproject.toml", "README.md", "LICENSE"],
        ["commit", "--allow-empty", "-m."],
    ):
        subprocess.run([*git, *words], check=True)

    def run(program, *words):
        return subprocess.check_output([tmp_path / "venv" / "bin" / program, *words], cwd=tmp_path, text=True)

    for number, package in enumerate((wheel, f"git+file://{source}")):
        run("pip", "install", "-q", package)
        assert not {"torch", "tensorflow"} & {item["name"] for item in json.loads(run("pip", "list", "--format=json"))}
        for command in ("jaxced", "jaxcausvsr"):
            run(command, "demo", "--tiny", "--workdir", f"{command}{number}")
            assert any((tmp_path / f"{command}{number}").glob("*.html"))
        run("pip", "uninstall", "-qy", "jaxaffect")
