import functools

import pytest
from PIL import Image

from augment import augment
from augment.api import batches, connection
from tests.augment.server import Server


@pytest.fixture
def posts(tmp_path, write_csv):
    """Six training posts over three images of two shapes, and a test post."""
    folder, labels = tmp_path / "posts", ["negative", "neutral", "positive"]
    rows = [(f"Visit number {n} to Fern Hotel today", "Fern Hotel", f"{n % 3}.png", labels[n % 3]) for n in range(6)]
    header = ("text", "target", "image", "label")
    write_csv("posts/train.csv", *rows, header=header)
    write_csv("posts/test.csv", ("Nova Air was great", "Nova Air", "0.png", "positive"), header=header)
    for n, size in enumerate([(40, 40), (60, 30), (41, 39)]):
        Image.new("RGB", size, (70 * n + 40, 120, 90)).save(folder / f"{n}.png")
    return folder


@pytest.fixture
def run(tmp_path):
    def run(data, out="records", **options):
        return augment(data, tmp_path / out, **{"cache": tmp_path / "cache", "synonyms": "none"} | options)

    return run


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setattr(connection, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(batches, "FIRST_POLL", 0.001)
    with Server() as server:
        yield server
        server.shutdown()


@pytest.fixture
def ask(run, posts, server):
    return functools.partial(run, posts, rewriter="openai", base_url=server.url)
