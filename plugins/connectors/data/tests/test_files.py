"""A file as people really save it gives the same tasks as a clean one."""

import json
from collections import Counter

import pytest
from openpyxl import Workbook

from agentdescent import ConfigError
from agentdescent_data import read_table, read_tasks, split_tasks

ROWS = [("Où, donc?", "007"), ('Say "hi"\nand go', "NA"), ("a;b", "1.10")]
CLEAN = 'text,label\n"Où, donc?",007\n"Say ""hi""\nand go",NA\n"a;b",1.10\n'
RECORDS = [{"text": text, "label": label} for text, label in ROWS]


def separated(separator):
    return "".join(
        separator.join('"' + cell.replace('"', '""') + '"' for cell in row) + "\n"
        for row in [("text", "label"), *ROWS]
    )


def read(path, content=None, **options):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    tasks = read_tasks(path, input="text", expected="label", **options)
    return [(task.prompt, task.expected) for task in tasks]


FORMS = {
    "clean.csv": CLEAN,
    "mark.csv": "\ufeff" + CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "semicolons.csv": separated(";"),
    "tabs.tsv": separated("\t"),
    "title.csv": "Tickets, as of May\n\n" + CLEAN,
    "blank-rows.csv": CLEAN.replace("007\n", "007\n\n,\n") + "\n \n",
    "header.csv": CLEAN.replace("text,label", " TEXT , Label "),
    "no-last-newline.CSV": CLEAN.rstrip(),
    "array.json": json.dumps(RECORDS),
    "wrapped.json": "\ufeff" + json.dumps({"data": RECORDS}, indent=1),
    "number.json": json.dumps(RECORDS).replace('"1.10"', "1.10"),
    "lines.jsonl": "\r\n\r\n".join(map(json.dumps, RECORDS)),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_same_tasks(name, tmp_path):
    assert read(tmp_path / name, FORMS[name]) == ROWS


def test_a_workbook_gives_what_its_cells_show(tmp_path):
    book = Workbook()
    book.active.append(["Notes for the team"])
    sheet = book.create_sheet("Data")
    for row in [["Tickets"], [], ["Text ", "LABEL"], *map(list, ROWS)]:
        sheet.append(row)
    sheet["B4"], sheet["B6"] = 7, 1.1
    sheet["B4"].number_format, sheet["B6"].number_format = "000", "0.00"
    book.save(tmp_path / "book.xlsx")
    assert read(tmp_path / "book.xlsx") == ROWS
    with pytest.raises(ConfigError, match="did you mean 'Data'"):
        read(tmp_path / "book.xlsx", sheet="Dato")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(encoding, tmp_path):
    with pytest.raises(ConfigError, match=r"old\.csv: line \d.*encoding"):
        read(tmp_path / "old.csv", CLEAN.encode(encoding))
    assert read(tmp_path / "old.csv", encoding=encoding) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "text,label\n", "no rows"),
        ("a.csv", "text,lable\na,b\n", "did you mean 'lable'"),
        ("a.csv", "text,label,Label ,label\na,b,c,d\n", "columns 2 and 4"),
        ("a.csv", "text,label\na,b\nc,d,e\n", "row 3: 'e' lies beyond"),
        ("a.csv", 'text,label\na,b\n"c,d\n', "row 3: a cell begins with a quote"),
        ("a.csv", "text,label\na,b\nc,\n", "row 3: there is nothing in 'label'"),
        ("a.jsonl", '{"text": "a", "label": "b"}\n{"text": \n', "this is not JSON"),
        ("a.json", '[{"text": "a", "label": "b"}, 3]', "row 2: expected an object"),
        ("a.xlsx", "text,label\n", "not an xlsx workbook"),
        ("a.pdf", "text,label\n", "save the data as one of"),
    ],
)
def test_what_is_ambiguous_names_the_file_the_row_and_the_cause(name, content, cause, tmp_path):
    with pytest.raises(ConfigError, match=f"{name}: .*{cause}"):
        read(tmp_path / name, content)


def test_each_limit_is_named(tmp_path):
    with pytest.raises(ConfigError, match=r"row 2.*1,000,000 characters"):
        read(tmp_path / "cell.csv", f"text,label\n{'x' * 1_000_001},a\n")
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(250_000_001)
    with pytest.raises(ConfigError, match="250 MB"):
        read_table(tmp_path / "large.csv")
    with pytest.raises(ConfigError, match="1,000,000 rows"):
        read(tmp_path / "rows.json", "[" + "0," * 1_000_000 + "0]")


def test_a_file_sorted_by_label_splits_fairly_and_copies_stay_together(tmp_path):
    rows = [f"{label} {n % 20},{label}\n" for label in "abc" for n in range(40)]
    (tmp_path / "sorted.csv").write_text("text,label\n" + "".join(rows))
    tasks = read_tasks(tmp_path / "sorted.csv", input="text", expected="label")
    rest, taken = split_tasks(tasks, 0.25)
    assert Counter(task.expected for task in taken) == dict.fromkeys("abc", 10)
    assert not {task.prompt for task in rest} & {task.prompt for task in taken}
