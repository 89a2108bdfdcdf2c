"""The page, in a real browser."""

import tarfile
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import pytest

from agentdescent import BackendError, Task, evolve
from agentdescent_document import Parts, RenderedParts
from agentdescent_files import Folder, read_directory
from agentdescent_report import write_report
from agentdescent_report._page import room
from support import chats, desk, quiz
from support.desk import LONG, MARKUP

SMALL = {"tasks": desk.tickets(12, "train"), "test": desk.tickets(3, "test"), "max_calls": 130}


@pytest.fixture(scope="module")
def browser():
    with desk.chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def shared_tab(browser):
    """Opening a tab takes longer than most of the tests do."""
    return browser.new_page(permissions=["clipboard-read", "clipboard-write"])


@pytest.fixture
def tab(shared_tab):
    shared_tab.set_viewport_size({"width": 1200, "height": 500})
    shared_tab.emulate_media(media="screen", color_scheme="light")
    return shared_tab


def reported(folder, **given):
    result = evolve(**given, run_dir=folder / "run")
    path = write_report(folder / "run", folder / "report.html", title=MARKUP, tasks=given["test"])
    return SimpleNamespace(result=result, address=path.as_uri(), run=folder / "run")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return reported(tmp_path_factory.mktemp("desk"), **desk.options())


@pytest.fixture
def page(tab, report):
    """The report with nothing opened or filtered. Loading it again would cost far more."""
    if tab.url.partition("#")[0] != report.address:
        tab.goto(report.address)
    tab.evaluate("""() => {
        document.querySelectorAll("details").forEach(each => each.open = false);
        document.querySelector("nav a[href='#worse']").click();
    }""")
    return tab


def shown(page):
    """The ids of the examples that can be seen."""
    return set(page.locator("#examples .example:visible .id").all_text_contents())


def ids(*numbers):
    return {f"test-{n}" for n in numbers}


def downloaded(page, link):
    with page.expect_download() as download:
        link.click()
    return Path(download.value.path())


def test_it_makes_no_request_fits_the_window_and_shows_data_as_text(tab, report):
    heard = []
    listeners = {
        "console": lambda m: heard.append(m.text),
        "request": lambda r: heard.append(r.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.goto(report.address)
    tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert [url for url in heard if not url.startswith("data:")] == [report.address]
    assert tab.inner_text("h1") == MARKUP and tab.locator("script").count() == 1
    for width in (1200, 360):
        tab.set_viewport_size({"width": width, "height": 500})
        assert tab.evaluate("document.documentElement.scrollWidth") <= width


def test_its_policy_runs_no_other_script(page):
    page.evaluate("""document.body.append(
        Object.assign(document.createElement("script"), {text: "document.title = 'ran'"}))""")
    assert page.title() != "ran"


def test_it_answers_the_reviewers_questions_in_order(page):
    sections = page.locator("section").evaluate_all("all => all.map(each => each.id)")
    assert sections[:3] == ["verdict", "confidence", "cost"]
    assert sections[-5:] == ["changes", "examples", "labels", "next", "search"]
    assert "24 fixed 6 still right 6 still wrong 1 got worse" in page.text_content(".legend")


def test_a_lines_evidence_opens_as_the_examples_that_it_fixed(page, report):
    (edit,) = (e for e in report.result.explanation if e.kept and "topic-1" in e.value)
    line = page.locator(".line.added", has_text="Mind topic-1.")
    line.locator("summary").first.click()
    assert line.locator(".example:visible .id").all_text_contents() == list(edit.fixed) != []
    line.locator(".example > summary").first.click()
    without, with_it = line.locator(".answer:visible").all_inner_texts()
    assert without.startswith("Without the edit 0") and "billing" in without
    assert with_it.startswith("With the edit 1") and "login" in with_it
    broke = page.locator(".evidence .card", has_text="Broke").first.text_content()
    assert f"A fragile train parcel {MARKUP} {LONG}" in broke


def test_under_the_pipeline_a_line_has_the_evidence_of_its_version(tab, tmp_path):
    tab.goto(reported(tmp_path, **desk.options("pipeline", **SMALL)).address)
    cards = " ".join(tab.locator(".evidence .card").all_text_contents())
    assert "held ticket 0 on topic-0" in cards and "The version before 0" in cards
    assert "held-fragile" in tab.locator(".evidence .card", has_text="Broke").text_content()


def test_an_example_opens_whole(page):
    example = page.locator("#worse .example")
    for summary in example.locator("summary").all():
        summary.press("Enter")
    text = example.inner_text()
    assert f"{MARKUP} {LONG} topic-4" in text and text.count(f"Step. {LONG}") == 2
    for part in ("user Is it wet here?", 'calls weather({"city": "Oslo"})', "tool weather rain"):
        assert part in text
    for part in ("The sky now.", "Zoë", "It belongs in login.", "letters 7", "error no such city"):
        assert part in text
    assert "Image at https://example.com/parcel.png" in text
    images = example.locator("img").evaluate_all("all => all.map(i => [i.src, i.naturalWidth])")
    assert images == [[chats.DATA_URL, 1]] * 2


def test_rows_are_filtered_by_word_label_outcome_and_answer(page):
    assert len(shown(page)) < 37 and ids(*range(5, 36, 6)) < shown(page)
    page.get_by_label("Outcome").select_option(label="Still wrong")
    assert shown(page) == ids(*range(5, 36, 6))
    page.get_by_label("Outcome").select_option(label="Fixed")
    page.locator("#label").select_option(label="login")
    assert shown(page) == ids(*range(1, 36, 6))
    page.get_by_role("searchbox").fill("TICKET 13")
    assert shown(page) == ids(13) and page.inner_text("#matches") == "1 of 37 examples match."
    page.locator("nav").get_by_text("Got worse").click()
    page.get_by_role("searchbox").fill("no such city")
    assert shown(page) == {"test-fragile"}
    page.get_by_role("searchbox").fill("expected")  # a word of the page's own
    assert not shown(page)
    page.get_by_role("link", name="login answered with billing").click()
    assert shown(page) == {*ids(*range(1, 36, 6)), "test-fragile"}


def test_confused_labels_are_counted_before_and_after(page):
    cells = "rows => rows.map(row => [...row.querySelectorAll('td')].map(td => +td.textContent))"
    before, after = (
        m.locator("tbody tr").evaluate_all(cells) for m in page.locator(".matrix").all()
    )
    assert before == [[0, 0, 12], [6, 7, 0], [0, 12, 0]]
    assert after == [[12, 0, 0], [1, 12, 0], [0, 6, 6]]


def test_it_works_by_keyboard(page):
    page.get_by_role("searchbox").focus()
    page.keyboard.type("topic-2")
    for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert "It belongs in shipping." in page.inner_text("#fixed .example[open]")
    page.get_by_role("searchbox").clear()
    page.locator("#fixed .further").press("Enter")
    assert page.locator("#fixed .example:visible").count() == 24
    assert page.evaluate("document.activeElement.closest('.group').id") == "fixed"


def test_it_is_dark_on_a_dark_screen_and_light_on_paper(page):
    def brightness(**media):
        page.emulate_media(color_scheme="dark", **media)
        color = page.evaluate("getComputedStyle(document.body).color")
        return int(color.removeprefix("rgb(").partition(",")[0])

    assert brightness(media="screen") > 200 and brightness(media="print") < 60


def test_the_result_is_copied_byte_for_byte(page, report):
    assert report.result.rendered.startswith(desk.SEED)
    # The second time the page has no navigator.clipboard, as over plain http.
    for before in ("window.board = navigator.clipboard", "delete Navigator.prototype.clipboard"):
        page.evaluate(f"{before}; board.writeText('')")
        page.click(".copy")
        page.get_by_text("Copied").wait_for()
        assert page.evaluate("board.readText()") == report.result.rendered
    assert page.text_content("#result .text") == report.result.rendered.replace("\x1b", r"\x1b")


def test_a_copy_has_the_line_endings_of_the_users_file_but_not_its_mark(tab, tmp_path):
    saved = {"saved_as": {"crlf": True, "bom": True}}
    report = reported(tmp_path, **quiz.options(test=quiz.questions(1, "test"), metadata=saved))
    tab.goto(report.address)
    tab.click(".copy")
    tab.get_by_text("Copied").wait_for()
    copied = tab.evaluate("navigator.clipboard.readText()")
    assert copied == report.result.rendered.replace("\n", "\r\n") != report.result.rendered


def test_with_scripts_off_it_reads_prints_and_downloads_whole(browser, report):
    page = browser.new_page(java_script_enabled=False)
    page.goto(report.address)
    assert len(shown(page)) == 37 and not page.locator("button:visible, input:visible").count()
    saved = downloaded(page, page.locator(".download"))
    assert saved.read_bytes() == report.result.rendered.encode()
    assert hidden_in_print(page) == []


def test_print_has_the_rows_that_a_filter_hides(page):
    page.get_by_role("searchbox").fill("fragile")
    assert hidden_in_print(page) == []


def hidden_in_print(page):
    hidden = "all => all.filter(each => !each.checkVisibility()).map(each => each.textContent)"
    texts = page.locator("main .text, main dd")
    assert len(texts.evaluate_all(hidden)) > 100
    page.emulate_media(media="print")
    return texts.evaluate_all(hidden)


def test_each_part_has_its_own_diff_and_download(tab, tmp_path):
    def propose(*failure):
        return (rule := desk.propose(*failure)) and f'<insert after="router.1">{rule}</insert>'

    parts = Parts({"router": "\ufeffRoute.\r\n\r\nNow.\r\n", "tool": "Looks up."})
    given = desk.options("pipeline", strategy=parts, initial_state=None, propose=propose, **SMALL)
    report = reported(tmp_path, **given)
    tab.goto(report.address)
    assert tab.locator("#changes .diff h3").all_inner_texts() == ["router"]
    assert tab.locator(".line.added .example").count() > 0
    router = RenderedParts(report.result.rendered).parts["router"]
    assert downloaded(tab, tab.get_by_label("Download router.txt")).read_bytes() == router.encode()
    tab.get_by_role("button", name="Copy").first.click()
    tab.get_by_role("button", name="Copied").wait_for()
    assert tab.evaluate("navigator.clipboard.readText()") == router


def test_a_folder_has_a_diff_for_each_file_and_downloads_whole(tab, tmp_path):
    def propose(*failure):
        rule = desk.propose(*failure)
        return rule and f'<insert path="notes.md" after="1">{rule}</insert>'

    (folder := tmp_path / "folder").mkdir()
    (folder / "notes.md").write_bytes(b"# Notes\r\n\r\nRoute.\r\n")
    (folder / "logo.png").write_bytes(chats.PNG)
    (folder / "run.sh").write_text("echo\n")
    (folder / "run.sh").chmod(0o755)
    (folder / "link.md").symlink_to("notes.md")
    given = desk.options(strategy=Folder(folder), initial_state=None, propose=propose, **SMALL)
    report = reported(tmp_path, **given)
    tab.goto(report.address)
    assert tab.locator("#changes .diff h3").all_inner_texts() == ["notes.md"]
    assert "With the edit 1" in tab.locator(".line.added", has_text="Mind topic-1.").text_content()
    with tarfile.open(downloaded(tab, tab.get_by_label("Download result.tar.gz"))) as archive:
        archive.extractall(tmp_path, filter="data")
    assert read_directory(tmp_path / "result") == report.result.state


def test_every_worsened_row_is_whole_and_they_are_the_last_to_go(tab, tmp_path, monkeypatch):
    def solve(text, task):
        return "wrong" if ("Mind" in text) == task.id.startswith("worse") else "right"

    test = [*quiz.questions(5, "fixed"), *quiz.questions(301, "worse")]
    test = [Task(task.id, f"{task.id} {LONG}", expected="right") for task in test]
    tab.goto(reported(tmp_path, **quiz.options(run=solve, test=test, rounds=1)).address)
    assert tab.locator("#next").inner_text().count("Keep the seed") == 1
    for _ in range(2):
        tab.dispatch_event("#worse .further", "click")
    inputs = tab.locator("#worse .shown .whole p.text").all_text_contents()
    assert inputs == [task.prompt for task in test[5:]] and tab.is_hidden("#worse .further")
    assert not tab.locator("#left-out").count()

    monkeypatch.setitem(room.MEGABYTES, "examples", 0.05)
    tab.goto(write_report(tmp_path / "run", tmp_path / "small.html").as_uri())
    kept = tab.locator("#worse .example").count()
    assert 10 < kept < 301 and not tab.locator("#fixed .example").count()
    assert tab.locator("#left-out li").all_inner_texts() == [
        f"{301 - kept} of the 301 examples that got worse",
        "5 of the 5 examples that were fixed",
    ]


@pytest.mark.parametrize(
    ("changes", "verdict", "advice"),
    [
        ({}, "Not proven", "new rows would show it"),
        ({"propose": lambda *_: "Try harder."}, "Unchanged", "The reflector repeats itself"),
    ],
)
def test_the_advice_stands_under_the_verdict(tab, tmp_path, changes, verdict, advice):
    tab.goto(reported(tmp_path, **desk.options(**SMALL | changes)).address)
    assert tab.inner_text(".verdict").startswith(verdict) and advice in tab.inner_text(".advice")
    assert advice in tab.inner_text("#next li")


def test_a_stopped_run_says_first_why_and_how_to_go_on(tab, tmp_path):
    def fail(count):
        if count > 30:
            raise BackendError("the key has expired")

    with pytest.raises(BackendError):
        evolve(**desk.options(run=quiz.Counted(desk.solve, fail)), run_dir=tmp_path / "run")
    tab.goto(write_report(tmp_path / "run", tmp_path / "report.html").as_uri())
    assert tab.inner_text(".verdict").startswith("Stopped")
    assert "the key has expired" in tab.inner_text(".advice")
    (step,) = tab.locator("#next li").all_inner_texts()
    assert "call evolve() with the same run_dir" in step


BOXES = "parts => parts.map(part => part.getBoundingClientRect().toJSON())"


def boxes(page, selector):
    return page.locator(selector).filter(visible=True).evaluate_all(BOXES)


def middle(box):
    return (box["top"] + box["bottom"]) / 2


def overlap(a, b):
    across = a["left"] < b["right"] and b["left"] < a["right"]
    return across and a["top"] < b["bottom"] and b["top"] < a["bottom"]


@pytest.mark.parametrize(
    "changes",
    [{}, {"run": lambda *_: "wrong"}, {"run": lambda *_: "right"}],
    ids=["rising", "always 0", "always 1"],
)
def test_the_chart_is_legible_and_its_marks_agree_with_its_axis(tab, changes, tmp_path):
    given = quiz.options(test=quiz.questions(12, "test"), **changes)
    result = evolve(**given, rounds=4, run_dir=tmp_path / "run")
    page = tab
    page.goto(write_report(tmp_path / "run", tmp_path / "report.html").as_uri())
    for width in (1200, 360):
        page.set_viewport_size({"width": width, "height": 500})
        (card,), labels = boxes(page, "figure"), boxes(page, "figure text")
        assert len(labels) >= 6 and not any(overlap(*pair) for pair in combinations(labels, 2))
        for label in labels:
            assert label["height"] >= 12
            assert card["left"] < label["left"] and label["right"] < card["right"]

        low, *_, high = map(float, page.locator("figure .y").all_text_contents())
        bottom, *_, top = map(middle, boxes(page, "figure .y"))
        held_out, tests = boxes(page, "figure circle"), boxes(page, "figure .test")
        scores = [result.seed_reward, result.final_reward, result.test.seed, result.test.final]
        for mark, score in zip([held_out[0], held_out[-1], *tests], scores, strict=True):
            place = bottom + (top - bottom) * (score - low) / (high - low)
            assert middle(mark) == pytest.approx(place, abs=2)
