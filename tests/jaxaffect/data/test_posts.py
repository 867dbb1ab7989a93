import io
import json

import datasets
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from jaxaffect.data.posts import POSTS
from jaxaffect.data.targets import locate_target
from jaxaffect.errors import UserError

ROWS = [
    {"text": 'She said "go", $T$ won', "target": "Lakers", "label": "positive"},
    {"text": "NA", "target": "", "label": "neutral"},
    {"text": "two\nlines on Zoë 😀", "target": "Zoë", "label": "negative"},
]
EXPECTED = [
    ('She said "go", Lakers won', (15, 21), "positive"),
    ("NA", None, "neutral"),
    ("two\nlines on Zoë 😀", (13, 16), "negative"),
]


def fields(data, split="train", **options):
    return [(e.text, e.span, e.label) for e in POSTS.read(data, **options).splits[split]]


def png(colour):
    encoded = io.BytesIO()
    Image.new("RGB", (4, 4), colour).save(encoded, "PNG")
    return encoded.getvalue()


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.csv", ";"), ("a.tsv", "\t")])
def test_delimited_files(write_csv, name, delimiter):
    assert fields(write_csv(name, *(row.values() for row in ROWS), delimiter=delimiter)) == EXPECTED


def test_json_lines_parquet_and_hugging_face_agree(tmp_path):
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in ROWS))
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(ROWS), tmp_path / "a.parquet")
    dataset = datasets.Dataset.from_list(ROWS).class_encode_column("label")
    datasets.DatasetDict(train=dataset, dev=dataset).save_to_disk(tmp_path / "saved")
    for data in (tmp_path / "a.jsonl", tmp_path / "a.parquet", dataset, tmp_path / "saved"):
        assert fields(data) == EXPECTED
    assert fields(tmp_path / "saved", "validation") == EXPECTED


def test_hub_data_set_by_name(monkeypatch):
    hub = {("someone/posts", "english"): datasets.DatasetDict(train=datasets.Dataset.from_list(ROWS))}
    monkeypatch.setattr(datasets, "load_dataset", lambda name, config: hub[name, config])
    assert fields("hf://datasets/someone/posts:english") == EXPECTED


def test_a_file_from_a_spreadsheet(tmp_path):
    path = tmp_path / "export.csv"
    path.write_bytes("\ufeffMy tweets;;;\r\n\r\n Tweet ;Aspect;SENTIMENT;\r\nI like Bo;Bo; POS ;\r\n;;;\r\n".encode())
    assert fields(path) == [("I like Bo", (7, 9), "positive")]


def test_tsv_without_quoting(tmp_path):
    (tmp_path / "a.tsv").write_text('text\tlabel\n"Wow" she said\tpositive\n"unclosed\tnegative\n')
    assert [text for text, *_ in fields(tmp_path / "a.tsv")] == ['"Wow" she said', '"unclosed']


def test_twitter_folder_as_distributed(tmp_path):
    folder, images = tmp_path / "twitter2015", tmp_path / "twitter2015_images"
    folder.mkdir(), images.mkdir()
    (images / "1.jpg").write_bytes(png("red"))
    (folder / "captions.json").write_text('{"1.jpg": "A red square."}')
    (folder / "dev.tsv").write_text('index\t#1 Label\t#2 ImageID\t#3 String\t#3 String\n1\t0\t1.jpg\t" Bo , $T$\tBo\n')
    (folder / "test.tsv").write_text("index\t#1 ImageID\t#2 String\t#2 String\n1\t1\t2.jpg\t$$T$ up\tAAPL\n")
    splits = POSTS.read(folder).splits
    (dev,), (test,) = splits["validation"], splits["test"]
    assert (dev.text, dev.span, dev.label, dev.caption) == ('" Bo , Bo', (7, 9), "negative", "A red square.")
    assert dev.image.read() == png("red")
    assert (test.text, test.target, test.label, test.image) == ("$AAPL up", "AAPL", "neutral", None)


def test_images_by_folder_and_embedded(tmp_path, write_csv):
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos" / "é 1.png").write_bytes(png("red"))
    path = write_csv(
        "a.csv", ("x", "C:\\me\\é 1.png", "pos"), ("y", "gone.png", "neg"), header=("text", "image", "label")
    )
    found, missing = POSTS.read(path, images=tmp_path / "photos").splits["train"]
    assert (found.image.read(), missing.image) == (png("red"), None)

    dataset = datasets.Dataset.from_dict(
        {"text": ["x"], "image": [{"bytes": png("blue"), "path": None}], "label": ["a"]}
    )
    dataset = dataset.cast_column("image", datasets.Image())
    dataset.to_parquet(tmp_path / "b.parquet")
    for data in (dataset, tmp_path / "b.parquet"):
        assert POSTS.read(data).splits["train"][0].image.read() == png("blue")


@pytest.mark.parametrize(
    ("labels", "classes", "expected"),
    [
        (["-1", "0", "1"], None, ["negative", "neutral", "positive"]),
        (["0", "1.0", "2"], None, ["negative", "neutral", "positive"]),
        (["NEG", "Positive"], None, ["negative", "positive"]),
        (["0", "1"], ["negative", "positive"], ["negative", "positive"]),
        (["1", "5"], ["1", "5"], ["1", "5"]),
        (["anger", "joy", "neutral"], None, ["anger", "joy", "neutral"]),
    ],
)
def test_labels(write_csv, labels, classes, expected):
    dataset = POSTS.read(write_csv("a.csv", *[("x", "", label) for label in labels]), classes=classes)
    assert [example.label for example in dataset.splits["train"]] == list(dataset.classes) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('text,target,label\n"a\nb",a,pos\nCeltics,Lakers,neg\n', r'line 4: the target "Lakers" is not in the text'),
        ("text,label\na,positive\nb,postive\n", r'line 3: unknown label "postive"\. Did you mean "positive"'),
        ("text,label\na,0\nb,2\nc,7\n", 'line 4: unknown label "7"'),
        ("text,label\na,0\nb,1\n", "line 2: the labels 0, 1 could mean several things"),
        ("text,label\na,pos\nb,\n", "line 3: the label is empty"),
        ("text,label\na,b,pos\n", "line 2: 3 cells where the header has 2"),
        ("text,target,label\na,pos\n", "line 2: 2 cells where the header has 3"),
        ('text,label\na,pos\n"b,neg\nc,pos\n', "line 3: the row is broken"),
        ("text,label\n$T$ won,pos\n", "line 2: the text has .* but there is no target"),
        ("text,Text,label\na,b,pos\n", "line 1: two columns"),
        ("text\na\n", "has no label column"),
        ("text,label\n", "has no rows"),
        ("a,b\n1,2\n", "no header names a column text"),
        ("text,label\nok,pos\ncaf\udce9,pos\n", "line 3: the file is not UTF-8"),
    ],
)
def test_bad_rows_name_their_place(tmp_path, content, message):
    (tmp_path / "posts.csv").write_text(content, errors="surrogateescape")
    with pytest.raises(UserError, match=rf"posts\.csv.*{message}"):
        POSTS.read(tmp_path / "posts.csv")


def test_broken_json_line(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "a", "label": "pos"}\n\n{"text": \n')
    with pytest.raises(UserError, match=r"a\.jsonl, line 3: not valid JSON"):
        POSTS.read(tmp_path / "a.jsonl")


def test_a_class_that_train_lacks(tmp_path, write_csv):
    write_csv("train.csv", ("a", "", "joy"), ("b", "", "anger"))
    write_csv("val.csv", ("c", "", "joyy"))
    with pytest.raises(UserError, match=r'val\.csv, line 2: unknown label "joyy"'):
        POSTS.read(tmp_path)


def test_prediction_ignores_labels_and_other_splits(tmp_path, write_csv):
    write_csv("train.csv", ("a", "not there", "pos"))
    write_csv("test.csv", ("b", "", "?"))
    rows, examples = POSTS.read_unlabelled(tmp_path)
    assert (rows, examples[0].text) == ([{"text": "b", "target": "", "label": "?"}], "b")


@pytest.mark.parametrize(
    ("text", "target", "span"),
    [("Hamilton beat Ham", "Ham", (14, 17)), ("go LAKERS", "Lakers", (3, 9)), ("#GoLakers", "Lakers", (3, 9))],
)
def test_unmarked_targets(text, target, span):
    assert locate_target(text, target, "") == (text, span)


@given(st.text(), st.text(min_size=1), st.text())
def test_a_marked_target_keeps_its_place(before, target, after):
    before = before.replace("T", "t")
    text, (start, end) = locate_target(f"{before}$T${after}", target, "")
    assert (text[:start], text[start:end]) == tuple(locate_target(part, "", "")[0] for part in (before, target))
