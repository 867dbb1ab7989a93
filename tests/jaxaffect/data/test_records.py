import dataclasses
import json

import pytest
import tensorflow_datasets as tfds
from PIL import Image

from jaxaffect.data import records
from jaxaffect.data.examples import Dataset, Example
from jaxaffect.data.pictures import Picture
from jaxaffect.data.posts import POSTS
from jaxaffect.errors import UserError

RED, BLUE = (Picture.from_pil(Image.new("RGB", (3, 3), colour)) for colour in ("red", "blue"))
DATASET = Dataset(
    ("sad", "glad"),
    {
        "train": [
            Example("a", "a", "glad", "Zoë 😀 won\0", (0, 3), RED, "A red square."),
            Example("b", "a", "sad", "Zoë lost", (0, 3), RED, kind="reversed"),
            Example("c", "c", "sad", ""),
        ],
        "test": [Example("d", "d", "glad", "x", image=BLUE)],
    },
)


@pytest.fixture
def written(tmp_path):
    records.write_records(DATASET, tmp_path / "records")
    return tmp_path / "records"


def test_round_trip_over_several_shards(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "EXAMPLES_PER_SHARD", 2)
    monkeypatch.setattr(records, "IMAGES_PER_SHARD", 1)
    records.write_records(DATASET, tmp_path)
    read = records.read_records(tmp_path)
    assert read == DATASET
    assert read.splits["test"][0].image.read() == BLUE.read()


def test_plain_tfds_opens_them_and_images_are_stored_once(written):
    builder = tfds.builder_from_directory(written)
    record = builder.as_data_source("train")[1]
    assert (record["text"].decode(), record["target"].decode()) == ("Zoë lost", "Zoë")
    assert builder.info.features["label"].int2str(record["label"]) == "sad"
    assert builder.info.features["kind"].int2str(record["kind"]) == "reversed"
    images = tfds.builder_from_directory(written / "images").as_data_source("images")
    assert (len(images), images[int(record["image_row"])]["image"]) == (2, RED.read())


def test_unreadable_images_are_counted(tmp_path):
    broken = [Picture.from_bytes(b"not an image"), Picture.from_bytes(RED.read()[:45]), RED]
    records.write_records(Dataset(("a",), {"train": [Example("x", "x", "a", image=p) for p in broken]}), tmp_path)
    assert records.read_records(tmp_path).summary()["splits"]["train"]["without_image"] == 2


def test_other_contents_are_never_overwritten(written):
    records.write_records(DATASET, written)
    with pytest.raises(UserError, match="already holds something else"):
        records.write_records(dataclasses.replace(DATASET, classes=("glad", "sad")), written)
    assert records.read_records(written) == DATASET


def test_the_cache_follows_content(tmp_path, write_csv):
    for colour, label in (("red", "positive"), ("red", "negative"), ("blue", "negative")):
        Image.new("RGB", (2, 2), colour).save(tmp_path / "1.png")
        (example,) = POSTS.open(write_csv("a.csv", ("x", "1.png", label), header=("text", "image", "label"))).splits[
            "train"
        ]
        assert (example.label, example.image.read()) == (label, (tmp_path / "1.png").read_bytes())


def test_newer_records_are_refused(written):
    (written / records.MANIFEST).write_text(json.dumps({"format_version": 99}))
    with pytest.raises(UserError, match="Upgrade jaxaffect"):
        records.read_records(written)


def test_damaged_records_are_refused(written):
    next(written.glob("*train.array_record*")).write_bytes(b"oops")
    with pytest.raises(UserError, match="damaged"):
        records.read_records(written)


@pytest.mark.slow
def test_beam_writes_the_same_records_in_more_than_ten_shards(tmp_path, write_csv, monkeypatch):
    pytest.importorskip("apache_beam")
    monkeypatch.setattr(records, "EXAMPLES_PER_SHARD", 2)
    Image.new("RGB", (4, 4)).save(tmp_path / "a.png")
    rows = [(f"Post {n}", "a.png", "positive") for n in range(23)]
    data = write_csv("train.csv", *rows, header=("text", "image", "label"))
    POSTS.prepare(data, tmp_path / "beam", beam="--direct_num_workers=2 --direct_running_mode=multi_threading")
    assert records.read_records(tmp_path / "beam") == POSTS.read(data)
