"""Nested, typed and further columns, and what a run does and does not make of them."""

import json
import sys

import pytest
from openpyxl import Workbook

from agentdescent import ConfigError, Rendered, Task, evolve, plan, read_evidence
from agentdescent_data import near_duplicates, read_table, read_tasks, split_tasks, take_tasks

SQUAD = [
    {"q": "Capital?", "answers": {"text": ["Washington", "D.C."], "start": [3, 9]}, "id": 7},
    {"q": "Largest?", "answers": {"text": ["Alaska"], "start": [0]}, "id": None},
]


def lines(path, rows):
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def as_frame(rows, folder):
    return pytest.importorskip("pandas").DataFrame(rows)


def as_parquet(rows, folder):
    pytest.importorskip("pyarrow")
    as_frame(rows, folder).to_parquet(folder / "rows.parquet")
    return folder / "rows.parquet"


def as_columns(rows, folder):
    (folder / "rows.json").write_text(
        json.dumps({name: {n: row[name] for n, row in enumerate(rows)} for name in rows[0]})
    )
    return folder / "rows.json"


SOURCES = [
    lambda rows, folder: lines(folder / "rows.jsonl", rows),
    as_columns,
    as_frame,
    as_parquet,
]


@pytest.mark.parametrize("source", SOURCES)
def test_a_nested_list_of_answers_is_the_same_from_any_source(source, tmp_path):
    tasks = read_tasks(source(SQUAD, tmp_path), input="q", expected="answers.text")
    assert [json.loads(task.expected) for task in tasks] == [["Washington", "D.C."], ["Alaska"]]
    assert [task.meta for task in tasks] == [
        {"q": "Capital?", "id": "7"},
        {"q": "Largest?", "id": ""},
    ]


@pytest.mark.parametrize("source", SOURCES)
def test_nan_is_a_missing_value(source, tmp_path):
    rows = [{"q": "a", "a": 0.5}, {"q": "b", "a": float("nan")}]
    with pytest.raises(ConfigError, match="row 2: there is nothing in 'a'"):
        read_tasks(source(rows, tmp_path), input="q", expected="a")


def test_a_narrow_float_keeps_its_digits(tmp_path):
    pytest.importorskip("pyarrow")
    frame = as_frame({"a": [0.1]}, tmp_path).astype("float32")
    frame.to_parquet(tmp_path / "a.parquet")
    assert read_table(frame).rows == read_table(tmp_path / "a.parquet").rows == [{"a": "0.1"}]


def test_parquet_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    (tmp_path / "a.parquet").touch()
    with pytest.raises(ConfigError, match="`parquet` extra"):
        read_table(tmp_path / "a.parquet")


def test_a_path_goes_through_lists_and_a_wrong_one_is_refused(tmp_path):
    path = lines(tmp_path / "a.jsonl", [{"a": [{"t": "x"}, {"t": "y"}], "b.c": "z"}] * 2)
    row = read_table(path, columns=["a.t", "a.1.t", "b.c"]).rows[0]
    assert (row["a.t"], row["a.1.t"], row["b.c"]) == ('["x", "y"]', "y", "z")
    with pytest.raises(ConfigError, match=r"no column 'a\.tt'.*'t'"):
        read_table(path, columns=["a.tt"])
    with pytest.raises(ConfigError, match="gives the answer away"):
        read_tasks(path, input="a", expected="a.t")


def test_sharegpt_turns_are_a_chat(tmp_path):
    turns = [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}]
    task, _ = read_tasks(lines(tmp_path / "a.jsonl", [{"c": turns}] * 2), input="c", chat=True)
    assert (task.prompt, task.expected) == ("Hi", "Hello")


def test_an_input_of_text_and_image_parts_is_the_users_turn(tmp_path):
    image = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}
    words = {"type": "text", "text": "What is it?"}
    path = lines(tmp_path / "a.jsonl", [{"q": [words, image]}] * 2)
    task, _ = read_tasks(path, input="q", chat=True)
    assert Rendered("").messages(task) == [{"role": "user", "content": [image, words]}]


def test_a_stray_quote_in_tsv_does_not_swallow_rows(tmp_path):
    (path := tmp_path / "a.tsv").write_text('q\ta\nfine\tw\n"Hello\tx\nmid\ty\nsize 5"\tz\n')
    with pytest.raises(ConfigError, match="row 3: a cell begins with a quote"):
        read_table(path, columns=["q", "a"])
    path.write_text('note\tq\ta\n\t"Hello\tx\n\tmid\ty\n\tsize 5"\tz\n')
    for columns in (["q", "a"], []):
        with pytest.raises(ConfigError, match="row 2: a cell begins with a quote"):
            read_table(path, columns=columns)
    path.write_text('a\tq\nx\t"def f():\n\treturn 1"\n')
    assert read_table(path, columns=["q", "a"]).rows == [{"a": "x", "q": "def f():\n\treturn 1"}]


def test_merged_cells_and_numbers_are_as_the_sheet_shows_them(tmp_path):
    shown = [
        (1234.5, "#,##0.00", "1,234.50"),
        (2.675, "0.00", "2.68"),
        (-1234567, '"$"#,##0_);[Red]\\("$"#,##0\\)', "($1,234,567)"),
        (-5, "0.0;[Red]0.0", "-5.0"),
        (9.5, "#,##0.00\\ [$€-407]", "9.50 €"),
        (0.1234, "0.0%", "12.3%"),
        (12345, "0.00E+00", "1.23E+04"),
        (5551234, "000-0000", "555-1234"),
        (0, '_(* #,##0_);_(* \\(#,##0\\);_(* "-"_);_(@_)', "0"),
        (0.1 + 0.2, "General", "0.3"),
        (0.5, "# ?/?", "0.5"),
    ]
    sheet = (book := Workbook()).active
    for row in [["Title"], ["amount", "label", "more"], [None, None, "below"]]:
        sheet.append(row)
    for value, number_format, _ in shown:
        sheet.append([value, "same"])
        sheet.cell(sheet.max_row, 1).number_format = number_format
    for cells in ("A1:C1", "A2:A3", "B2:B3", f"B4:B{sheet.max_row}"):
        sheet.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    tasks = read_tasks(tmp_path / "a.xlsx", input="amount", expected="label")
    assert [(t.prompt, t.expected) for t in tasks] == [(text, "same") for *_, text in shown]


def tickets(folder, name="a", count=12, **more):
    rows = [
        {"q": f"question {n}", "a": "x"} | {k: f(n) for k, f in more.items()} for n in range(count)
    ]
    return lines(folder / f"{name}.jsonl", rows)


def search(tasks, seed, edit, **options):
    """A short run, with every text that its solver was sent and its proposer was shown."""
    seen = []

    def run(rendered, task):
        seen.append(json.dumps(rendered.messages(task)))
        return ""

    def reflector(prompt):
        seen.append(prompt)
        return edit

    options |= {"strategy": "single-slot", "initial_state": seed, "rounds": 1}
    evolve(tasks, lambda task, output: 0.0, run=run, reflector=reflector, **options)
    return "\n".join(seen)


def test_other_columns_are_in_meta_and_reach_no_solver_proposer_or_store(tmp_path):
    path = tickets(tmp_path, why=lambda n: "SECRET", input=lambda n: "SECRET")
    tasks = read_tasks(path, input="q", expected="a")
    assert tasks[0].meta == {"q": "question 0", "why": "SECRET", "input": "SECRET"}
    assert "SECRET" in Rendered("{why}").messages(tasks[0])[0]["content"]
    seen = search(
        tasks[2:], "Do {input}", "Do {input} {why}", test=tasks[:2], run_dir=tmp_path / "r"
    )
    assert "question" in seen and "SECRET" not in seen
    assert not any(b"SECRET" in file.read_bytes() for file in (tmp_path / "r").iterdir())


def test_a_run_that_began_without_a_column_resumes_as_it_began(tmp_path):
    options = {"seed": "In {{language}}.", "edit": "In {{language}}!", "run_dir": tmp_path / "r"}
    assert search(read_tasks(tickets(tmp_path), input="q", expected="a"), **options)
    path = tickets(tmp_path, language=lambda n: "fr", note=str)
    assert not search(read_tasks(path, input="q", expected="a"), **options)


def test_a_column_that_fills_a_placeholder_is_part_of_the_task(tmp_path):
    options = {"seed": "In {{language}}.", "edit": "In {{language}}!", "run_dir": tmp_path / "r"}
    french = read_tasks(tickets(tmp_path, language=lambda n: "fr"), input="q", expected="a")
    assert "In fr." in search(french, **options)
    assert read_evidence(tmp_path / "r").splits["train"][0].meta["language"] == "fr"
    german = read_tasks(tickets(tmp_path, language=lambda n: "de"), input="q", expected="a")
    with pytest.raises(ConfigError, match=r"data\.train changed"):
        search(german, **options)


def planned(tasks, **options):
    return plan(tasks, print, run=print, propose=print, **options)


def test_other_columns_do_not_hide_a_duplicate(tmp_path):
    train = read_tasks(tickets(tmp_path, id=str), input="q", expected="a")
    test = read_tasks(tickets(tmp_path, "b", 2, id=lambda n: f"t{n}"), input="q", expected="a")
    assert sum(planned(train, test=test).removed.values()) == 2


def test_a_group_is_on_one_side_of_every_split(tmp_path):
    path = tickets(tmp_path, count=60, customer=lambda n: f"{'Cc'[n % 7 % 2]}{n % 10}")
    tasks = read_tasks(path, input="q", expected="a", group="customer")
    rest, test = split_tasks(tasks, 0.2)
    splits = planned([*rest, Task("stray", "new", group=test[0].group)], test=test)
    sides = [{int(t.prompt[-1]) for t in side} for side in (splits.train, splits.held_out, test)]
    assert [*map(len, sides)] in ([5, 3, 2], [4, 4, 2]) and set.union(*sides) == set(range(10))
    assert sum(splits.removed.values()) == 1


def test_a_copy_joins_two_groups():
    tasks = [Task(f"{n}{m}", f"text {m + n}", group=f"g{n}") for n in (0, 1, 5, 6) for m in (0, 1)]
    for seed in range(5):
        sides = [{task.group for task in side} for side in split_tasks(tasks, 0.5, seed)]
        assert sorted(map(sorted, sides)) == [["g0", "g1"], ["g5", "g6"]]


def test_taking_twice_is_splitting_twice():
    tasks = [Task(str(n), f"text {n % 33}", expected=n % 3) for n in range(50)]
    rest, test = split_tasks(tasks, 10 / 50, seed=4)
    assert take_tasks(tasks, [10, 7], seed=4)[1] == test
    assert take_tasks(tasks, [10, 7], seed=4)[::2] == [*split_tasks(rest, 7 / len(rest), seed=4)]


LETTER = "Please answer this message from one of our valued customers as soon as you can:"


@pytest.mark.parametrize(
    ("one", "other", "answers", "is_near"),
    [
        ("Ticket #1041: card lost", "ticket 77 - card lost!", "aa", True),
        ("Order A9F3K never came", "Order 77QZ1 never came", "aa", True),
        ("Ann says the lamp broke in the post", "Bob says the lamp broke in the post", "aa", True),
        ("What is 3 + 4?", "What is 5 + 1?", "76", False),
        ("My card was lost", "My card was declined", "aa", False),
        (f"{LETTER} refund", f"{LETTER} delivery", "aa", False),
    ],
)
def test_near_duplicates(one, other, answers, is_near):
    rest = [Task(word, f"{LETTER} {word}", expected="a") for word in "uvwxyz"]
    ours, theirs = Task("1", one, expected=answers[0]), Task("2", other, expected=answers[1])
    assert near_duplicates([ours], [*rest, theirs]) == [(ours, theirs)] * is_near
