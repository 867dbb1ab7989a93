"""Files as people have them: each gives what a clean one gives, or a message that names the cause."""

import codecs
import contextlib
import csv
import io
import json
import os
import subprocess
import sys
import unicodedata
import zipfile

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from jaxaffect.cli import column_names
from jaxaffect.data.image_sets import IMAGES
from jaxaffect.data.posts import POSTS
from jaxaffect.errors import UserError

HEADER = ["text", "target", "label"]
ROWS = [
    ['She said "go", $T$ won', "Lakers", "positive"],
    ["NA", "", "neutral"],
    ["=( two\nlines on Zoë 😀", "Zoë", "negative"],
]
TWEETS = [
    ('" Bo " beat $T$ , again', "Nova Air", "negative", "1.jpg"),
    ('" $T$ " beat Nova Air , again', "Bo", "positive", "1.jpg"),
    ("up $ 5 for $T$", "Ham", "neutral", "2.jpg"),
]
CONLL = """IMGID:1\n"\tO\tO\nBo\tB-POS\tB-AE
"\tO\tO\nbeat\tO\tO\nNova\tB-NEG\tB-AE\nAir\tI-NEG\tI-AE\n,\tO\tO\nagain\tO\tO

IMGID:2\nup\tO\tO\n$\tO\tO\n5\tO\tO\nfor\tO\tO\nHam\tB-NEU\tB-AE\n"""
FOUR_LINES = "".join(f"{t}\n{a}\n{['negative', 'neutral', 'positive'].index(s) - 1}\n{i}\n" for t, a, s, i in TWEETS)
ASPECTS = [{"from": 1, "to": 2, "polarity": "POS"}, {"from": 4, "to": 6, "polarity": "NEG"}]
RECORDS = [
    {"words": ['"', "Bo", '"', "beat", "Nova", "Air", ",", "again"], "image_id": "1.jpg", "aspects": ASPECTS},
    {
        "words": ["up", "$", "5", "for", "Ham"],
        "image_id": "2.jpg",
        "aspects": [{"from": 4, "to": 5, "polarity": "NEU"}],
    },
]
TOMBERT = [
    ["index", "#1 Label", "#2 ImageID", "#3 String", "#3 String"],
    *([n, ["negative", "neutral", "positive"].index(s), i, t, a] for n, (t, a, s, i) in enumerate(TWEETS)),
]
reuses_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book, encoded = openpyxl.Workbook(write_only=True), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(encoded)
    return encoded.getvalue()


def read(path, content=None, columns=None):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    (examples,) = POSTS.naming(columns).read(path).splits.values()
    return sorted((e.text, e.span or (), e.label, e.image and e.image.key) for e in examples)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.xlsx",
            workbook(Notes=[["made in May"]], Posts=[["Tweet"], [], [None, *HEADER], *([None, *r] for r in ROWS)]),
        ),
        (
            "a.csv",
            codecs.BOM_UTF8 + delimited([["Tweet", "", ""], [], HEADER, *ROWS, [""] * 3], delimiter=";").encode(),
        ),
        ("a.csv", "sep=;\r\n" + delimited([HEADER, *ROWS], delimiter=";", quoting=csv.QUOTE_ALL)),
        ("a.csv", delimited([["", "Tweet Text", " ASPECT", "Sentiment "], *([n, *r] for n, r in enumerate(ROWS))])),
        ("a.csv", unicodedata.normalize("NFD", delimited([HEADER, *ROWS]).replace(" on", "\N{NO-BREAK SPACE}on"))),
        ("A.TXT", delimited([HEADER, *ROWS], delimiter="\t")),
        ("a.json", json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS], indent=2)),
    ],
    ids=range(7),
)
def test_a_table_saved_in_another_way(tmp_path, name, content):
    assert read(tmp_path / name, content) == read(tmp_path / "clean.csv", delimited([HEADER, *ROWS]))


@pytest.mark.parametrize("ending", ["", "\n", "\r\n\r\n"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("dev.conll.txt", CONLL),
        ("dev.txt", FOUR_LINES),
        ("dev.json", json.dumps(RECORDS)),
        ("dev.tsv", "\n".join("\t".join(map(str, row)) for row in TOMBERT)),
        ("dev.tsv", delimited(TOMBERT, delimiter="\t")),
        ("dev.csv", delimited([["Twitter"], *TOMBERT], delimiter=";")),
        ("dev.csv", delimited([*reversed(row), "note"] for row in TOMBERT)),
    ],
    ids=range(7),
)
def test_the_layouts_of_the_twitter_data(tmp_path, name, content, ending):
    for number in (1, 2):
        Image.new("L", (1, number)).save(tmp_path / f"{number}.jpg")
    (tmp_path / name).write_bytes((content.rstrip() + ending).encode())
    found = read(tmp_path)
    assert found == read(tmp_path / "clean.csv", delimited([[*HEADER, "image"], *TWEETS]))
    assert all(image for *_, image in found)


def test_a_workbook_with_numbers_and_results_of_formulas(tmp_path):
    source, edited = (
        zipfile.ZipFile(io.BytesIO(workbook(A=[HEADER, [2024, "=D2", "=D3"], ["b", None, 1.0]]))),
        io.BytesIO(),
    )
    with zipfile.ZipFile(edited, "w") as archive:  # With the results that Excel would store.
        for name in source.namelist():
            xml = source.read(name).replace(b'<c r="B2">', b'<c r="B2" t="str">').replace(b"<v />", b"<v></v>")
            archive.writestr(name, xml.replace(b"<f>D3</f><v></v>", b"<f>D3</f><v>-1</v>"))
    assert read(tmp_path / "a.xlsx", edited.getvalue()) == [("2024", (), "negative", None), ("b", (), "positive", None)]


def test_columns_by_name(tmp_path):
    content = delimited([["Body, raw", "text", "Mood", "Who"], ["I like Bo", "other", "pos", "Bo"]])
    columns = column_names("text=body, raw, label=Mood,target=Who")
    assert read(tmp_path / "a.csv", content, columns) == [("I like Bo", (7, 9), "positive", None)]
    with pytest.raises(UserError, match=r'no column "Moood" for --columns\. Did you mean "Mood"'):
        read(tmp_path / "a.csv", columns={"label": "Moood"})
    with pytest.raises(UserError, match=r'no role "lable"\. Did you mean "label"'):
        read(tmp_path / "a.csv", columns={"lable": "Mood"})
    assert POSTS.naming({"label": "Absent"}).read_unlabelled(tmp_path / "a.csv")[1][0].text == "other"


def test_a_folder_prefers_its_tables_to_what_lies_beside_them(tmp_path):
    for name in ("train.xlsx", "train.txt", "test.txt"):
        (tmp_path / name).write_text("notes")
    (tmp_path / "train.csv").write_text("text,label\na,pos\n")
    (tmp_path / "dev.xlsx").write_bytes(workbook(A=[HEADER, *ROWS]))
    assert {name: len(split) for name, split in POSTS.read(tmp_path).splits.items()} == {"train": 1, "validation": 3}


@pytest.mark.parametrize(
    "cell", ["my photos\\café 1.png", "C:\\Users\\me\\my photos\\café 1.png", "/home/me/my photos/café 1.png"]
)
def test_image_paths_from_other_machines(tmp_path, cell):
    (tmp_path / "my photos").mkdir()
    Image.new("L", (3, 2)).save(tmp_path / "my photos" / unicodedata.normalize("NFD", "café 1.png"))
    Image.new("L", (1, 1)).save(tmp_path / "café 1.png")
    (tmp_path / "a.xlsx").write_bytes(workbook(A=[["File name", "Emotion"], [cell, "Awe"]]))
    assert IMAGES.read(tmp_path / "a.xlsx").splits["train"][0].image.decode().size == (3, 2)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xlsx", workbook(A=[HEADER, *ROWS], B=[HEADER, *ROWS]), "the sheets A and B each hold a table"),
        ("a.xlsx", workbook(A=[HEADER, [], ["#NAME?", "", "pos"]]), r"sheet A, row 3: a cell holds the error #NAME\?"),
        ("a.xlsx", "text,label", "cannot be read as a workbook"),
        ("a.xls", "", "Save it as one of"),
        ("a.txt", FOUR_LINES.replace("Bo\n1", "Bo\n2"), "line 5: the record is broken"),
        ("a.txt", FOUR_LINES + "$T$ again", "line 13: the record is broken"),
        ("a.txt", CONLL.replace("I-NEG", "I-POS"), 'line 7: the tag cannot be "I-POS"'),
        ("a.txt", "text\tlabel".encode("utf-16"), "not UTF-8"),
        ("a.json", json.dumps(RECORDS).replace('"to": 6', '"to": 60'), "record 1: an aspect lies outside"),
        ("a.json", '{"text": "a"}\n{"text": "b"}', "line 2: not valid JSON.*name it .jsonl"),
        ("a.jsonl", '{"text": "a", "b": ' + "[" * 70 + "]" * 70 + "}", "nested more than 64 deep"),
        ("a.jsonl", "[" * 900_000, "not valid JSON"),
    ],
    ids=range(12),
)
def test_what_cannot_be_read_is_named(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path / name, content)


def test_a_long_post_is_read_and_a_deep_folder_is_not(tmp_path):
    assert len(read(tmp_path / "a.csv", f"text,label\n{'a' * 900_000},pos")[0][0]) == 900_000
    tmp_path.joinpath(*"d" * 70).mkdir(parents=True)
    with pytest.raises(UserError, match="more than 64 folders deep"):
        IMAGES.read_unlabelled(tmp_path / "d")


def test_huge_files_are_refused_without_being_held(tmp_path):
    for name in ("a.csv", "a.json", "a.jpg"):
        with (tmp_path / name).open("wb") as file:
            file.truncate(4 * 2**30)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(201_000_000))
    program = """
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
from jaxaffect.data.image_sets import IMAGES
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    try:
        IMAGES.read(path)
    except ValueError as error:
        print(error)"""
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # Each has a buffer that counts towards the cap.
    messages = subprocess.check_output(
        [sys.executable, "-c", program, tmp_path], text=True, env=one_thread
    ).splitlines()
    assert "line 1: is longer than 1 MB" in messages[0] and ["the limit is" in m for m in messages[1:]] == [True] * 3


CELL = st.text(st.characters(exclude_categories=("Cc", "Cs", "Cn")) | st.sampled_from('\n\t",;'), max_size=12)


@reuses_folder
@given(st.lists(CELL.filter(lambda text: "$T$" not in text), min_size=1, max_size=4), st.sampled_from(",;\tx"))
def test_any_text_comes_back_as_it_was_written(tmp_path, texts, form):
    rows = [["text", "label"], *([text, "positive"] for text in texts)]
    name, content = ("a.xlsx", workbook(A=rows)) if form == "x" else ("a.csv", delimited(rows, delimiter=form))
    expected = sorted(unicodedata.normalize("NFC", text.strip()).replace("\N{NO-BREAK SPACE}", " ") for text in texts)
    assert [text for text, *_ in read(tmp_path / name, content)] == expected


SAMPLES = {
    "a.csv": delimited([HEADER, *ROWS]),
    "a.tsv": delimited(TOMBERT, delimiter="\t"),
    "a.txt": FOUR_LINES,
    "b.txt": CONLL,
    "a.json": json.dumps(RECORDS),
    "a.jsonl": "\n".join(json.dumps(dict(zip(HEADER, row, strict=True))) for row in ROWS),
}
SPLICE = st.tuples(st.floats(0, 1), st.integers(0, 9), st.text('"\n\r\t,;[]{}:$T-01\0 ', max_size=4) | st.just("null"))


@pytest.mark.parametrize("name", SAMPLES)
@reuses_folder
@given(splices=st.lists(SPLICE, min_size=1, max_size=4))
def test_a_damaged_file_gives_sound_examples_or_one_message(tmp_path, name, splices):
    content = SAMPLES[name]
    for where, cut, new in splices:
        start = int(where * len(content))
        content = content[:start] + new + content[start + cut :]
    with contextlib.suppress(UserError):
        for text, span, label, _ in read(tmp_path / name, content):
            assert label and (not span or 0 <= span[0] < span[1] <= len(text))
