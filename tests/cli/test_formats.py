"""Every file format gives the results of the same table in CSV, or an error with the cause."""

import bz2
import csv
import gzip
import lzma
import sys
import zipfile
from compression import zstd
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from fastmc.cli import compressed
from fastmc.cli.formats import read_table
from tests.cli.running import as_json, run

FRAME = pd.DataFrame(
    {
        "name": ["Díaz, J.", "=1+1", "@me", "007"],
        "hits": [0, 12, 30, 45],
        "tries": [4, 80, 90, 100],
        "score": [1.234, -0.5, 1e-7, 123.456],
    }
)
COMPRESSORS = {".gz": gzip, ".bz2": bz2, ".xz": lzma, ".zst": zstd}
SUFFIXES = [".xlsx", ".XLSX", ".parquet", ".zip", *(f".csv{suffix}" for suffix in COMPRESSORS)]
COMMANDS = [
    "summarize {}",
    "posterior binomial {} --successes hits --trials tries",
    "shrink binomial {} --successes hits --trials tries --prior Beta(1,1)",
]


@pytest.fixture(autouse=True)
def _change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_workbook(path="data.xlsx", **sheets):
    workbook = openpyxl.Workbook()  # its first sheet stays empty
    for title, rows in sheets.items():
        worksheet = workbook.create_sheet(title)
        for row in rows:
            worksheet.append(row)
        for row in worksheet.iter_rows():
            for cell in row:
                if cell.data_type == "f":
                    cell.data_type = "s"
        if title == "hidden":
            worksheet.sheet_state = "hidden"
    workbook.save(path)
    return path


def write_frame(frame, suffix):
    path = Path(f"data{suffix}")
    content = frame.to_csv(index=False).encode()
    if suffix.lower() == ".xlsx":
        rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
        write_workbook(path, data=[list(frame), *rows])
    elif suffix == ".parquet":
        frame.to_parquet(path)
    elif suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("export/data.csv", content)
            archive.writestr("__MACOSX/._data.csv", b"\0")
    else:
        path.write_bytes(
            content if suffix == ".csv" else COMPRESSORS[path.suffix].compress(content)
        )
    return str(path)


def read_columns(path, **options):
    table = read_table(path, **options)
    return {name: table.parse_column(name).tolist() for name in table.numeric_names}


def get_error(*arguments):
    result = run(*arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    return result.stderr


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("command", COMMANDS)
def test_results_equal_those_of_csv(command, suffix):
    expected = as_json(*command.format(write_frame(FRAME, ".csv")).split())
    assert as_json(*command.format(write_frame(FRAME, suffix)).split()) == expected


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".xlsx", ".parquet"])
@pytest.mark.parametrize("command", COMMANDS)
def test_missing_values_are_refused_or_skipped(command, suffix):
    expected = as_json(*command.format(write_frame(FRAME.drop(1), ".csv")).split())
    frame = FRAME.assign(hits=pd.array([0, None, 30, 45]), name=["a", "b", None, "d"])
    arguments = command.format(write_frame(frame, suffix)).split()
    location = {".xlsx": "row 3", ".parquet": "index 1"}.get(suffix, "line 3")
    assert f"{location}, column 'hits': the cell is empty" in get_error(*arguments)
    record = as_json(*arguments, "--skip-missing")
    assert record.pop("skipped_row_count") == 1
    assert record.pop("row_indices", [0, 2, 3]) == [0, 2, 3]
    assert record == expected


@pytest.mark.parametrize("suffix", [".csv.gz", ".xlsx", ".parquet"])
def test_text_is_not_written_as_a_formula(suffix):
    path = write_frame(FRAME.rename(columns={"name": "=name"}), suffix)
    assert run(*COMMANDS[2].format(path).split(), "-o", "out.csv").exit_code == 0
    rows = list(csv.reader(Path("out.csv").read_text("utf-8-sig").splitlines()))
    assert [row[0] for row in rows] == ["'=name", "Díaz, J.", "'=1+1", "'@me", "007"]
    assert [row[1] for row in rows] == ["hits", "0", "12", "30", "45"]
    assert [float(row[3]) for row in rows[1:]] == FRAME["score"].tolist()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_corrupt_files_are_refused(suffix):
    path = Path(write_frame(FRAME, suffix))
    for content in path.read_bytes()[:-20], b"hits\n1\n2\n":
        path.write_bytes(content)
        assert f"{path}: cannot be read as {path.suffix.lower()}" in get_error(
            "summarize", str(path)
        )


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_the_size_limit_applies_after_decompression(suffix, monkeypatch):
    path = write_frame(pd.DataFrame({"x": [0.123456] * 10_000}), suffix)
    monkeypatch.setattr(compressed, "MAX_DECOMPRESSED_BYTES", 2**16)
    assert Path(path).stat().st_size < 2**16
    assert "exceeds the limit of 0.0625 MiB" in get_error("summarize", path)


def test_a_worksheet_with_a_huge_used_range_is_refused():
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["XFD1048576"] = 1
    workbook.save("data.xlsx")
    assert "1,048,576 rows and 16,384 columns exceeds" in get_error("summarize", "data.xlsx")


def test_an_archive_must_have_one_file():
    with zipfile.ZipFile(write_frame(FRAME, ".zip"), "a") as archive:
        archive.writestr("other.csv", "x\n1\n")
    assert "must have 1 file, not 2" in get_error("summarize", "data.zip")


@pytest.mark.parametrize(
    ("suffix", "module"), [(".xlsx", "openpyxl"), (".parquet", "pyarrow.parquet")]
)
def test_a_missing_reader_names_the_extra(suffix, module, monkeypatch):
    path = write_frame(FRAME, suffix)
    monkeypatch.setitem(sys.modules, module, None)
    assert '".[formats]"' in get_error("summarize", path)


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([["Trial"], [], [None, "a", "b"], [None, 1.234, 20], [], [None, 5.678, 4000]], {}),
        ([["day", "a", "b"], [datetime(2024, 1, 5), 1.234, 20], ["x\ny", 5.678, "4000"]], {}),
        ([["a", "b"], [1.234, "20,0"], ["5,678", "4.000"]], {"decimal": ","}),
        ([["a", "b"], [1.234, "20,0"], [5.678, 4000]], {}),
    ],
    ids=["title and offset", "dates and text", "decimal option", "text with decimal commas"],
)
def test_worksheet_layouts(rows, options):
    expected = {"a": [1.234, 5.678], "b": [20, 4000]}
    assert read_columns(write_workbook(data=rows), **options) == expected


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["a"], [1], ["1.234"]], "row 3, column 'a': '1.234' may have decimals or thousands"),
        ([["a"], [1.234], ["2,5"]], "row 3, column 'a': '2,5' has another decimal mark"),
        ([["a"], [1], [None], [2]], "row 3, column 'a': the cell is empty"),
        ([["a"], [1], ["#DIV/0!"], [2]], "row 3, column 'a': '#ERROR!' is a missing value"),
        ([["a", "b"], ["x\ny", 1], ["z", datetime(2024, 1, 5)]], "row 3, column 'b': '2024-01-05'"),
        ([["a", "b"], ["x", 1], ["Total", 1]], "'Total' marks a summary"),
        ([], "0 visible sheets have numbers"),
    ],
)
def test_worksheet_errors(rows, message):
    assert message in get_error("summarize", write_workbook(data=rows))


def test_sheet_selection():
    path = write_workbook(notes=[["Exported in 2024"]], first=[["a"], [1]], hidden=[["a"], [2]])
    assert read_columns(path) == {"a": [1]}
    assert read_columns(path, sheet="Hidden") == {"a": [2]}
    path = write_workbook(first=[["a"], [1]], second=[["a"], [2], [4]])
    assert "name one of 'first', 'second' with --sheet" in get_error("summarize", path)
    assert as_json("summarize", path, "--sheet", "second")["mean"] == 3
    assert "no sheet is 'third' among" in get_error("summarize", path, "--sheet", "third")
    assert "only to .xlsx" in get_error("summarize", write_frame(FRAME, ".csv"), "--sheet", "a")


def test_parquet_column_types():
    columns = {
        "decimal": [Decimal("1.234"), Decimal("2.000")],
        "string": ["1.234", "2"],
        "category": pd.Categorical([1.234, 2]),
        "flag": [True, False],
        "day": pd.to_datetime(["2024-01-05", None]),
        "list": [[1, 2], [3]],
    }
    pd.DataFrame(columns, index=[7, 3]).to_parquet("data.parquet")
    expected = {name: [1.234, 2] for name in ("decimal", "string", "category")}
    assert read_columns("data.parquet") == expected
    assert read_table("data.parquet").parse_column("flag").tolist() == [1, 0]


def test_a_named_parquet_index_is_a_column_and_identifiers_keep_their_digits():
    frame = FRAME.assign(id=pd.array([2**60 + 1, None, 3, 4])).set_index("name")
    frame.to_parquet("data.parquet")
    lines = run(*COMMANDS[2].format("data.parquet").split(), "-o", "-").stdout.splitlines()
    assert lines[1].startswith(f'"Díaz, J.",0,4,1.234,{2**60 + 1},')


def test_an_empty_parquet_file_is_refused():
    assert "has no rows" in get_error("summarize", write_frame(FRAME[:0], ".parquet"))
