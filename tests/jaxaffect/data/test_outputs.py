import csv
import json

import openpyxl
import pyarrow.parquet
import pytest

from jaxaffect.data.outputs import check_output, write_rows
from jaxaffect.errors import UserError

ROWS = [{"text": text, "p": -0.5} for text in ("=1+1", "@bo hi", "-1", "-1+A1", 'a,"b"\n😀')]


def test_csv_defuses_formulas(tmp_path):
    write_rows(ROWS, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        read = list(csv.DictReader(file))
    assert [row["text"] for row in read] == ["'=1+1", "'@bo hi", "-1", "'-1+A1", 'a,"b"\n😀']
    assert read[0]["p"] == "-0.5"


def test_a_workbook_holds_text_as_text(tmp_path):
    write_rows(ROWS, tmp_path / "out.xlsx")
    _, *rows = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [(text.value, text.data_type, p.value) for text, p in rows] == [(row["text"], "s", -0.5) for row in ROWS]


def test_other_formats_are_exact(tmp_path):
    write_rows(ROWS, tmp_path / "out.jsonl")
    write_rows(ROWS, tmp_path / "out.parquet")
    assert [json.loads(line) for line in (tmp_path / "out.jsonl").read_bytes().splitlines()] == ROWS
    assert pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pylist() == ROWS


@pytest.mark.parametrize(("out", "message"), [("a.csv", "is the input"), ("a.xyz", "cannot be written")])
def test_refused_outputs(out, message):
    with pytest.raises(UserError, match=message):
        check_output(out, "./a.csv")


def test_a_split_of_the_input_folder_is_not_overwritten(tmp_path):
    (tmp_path / "test.csv").touch()
    check_output(tmp_path / "test_predictions.csv", tmp_path)
    with pytest.raises(UserError, match="is the input"):
        check_output(tmp_path / "test.csv", tmp_path)
