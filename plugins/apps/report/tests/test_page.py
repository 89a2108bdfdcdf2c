"""The page, in a real browser."""

import shutil
from itertools import combinations

import pytest
from playwright.sync_api import sync_playwright

from agentdescent import Policies, Task, evolve
from agentdescent_report import write_report
from support import quiz

SCRIPT = "<script>document.title = 'ran'</script><img src=x>"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.mark.parametrize("width", [1200, 360])
def test_it_needs_nothing_fits_the_window_and_shows_data_as_text(browser, width, tmp_path):
    def propose(rendered, task, output, reward):
        return f"{quiz.topic(task)} {SCRIPT} {'w' * 200}"

    test = [Task(f"t{n}", f"{SCRIPT} topic-{n % 6}", expected="right") for n in range(12)]
    given = quiz.options(propose=propose, test=test, policies=Policies(aggregator="credit"))
    evolve(**given, max_calls=300, run_dir=tmp_path / "run")
    address = write_report(tmp_path / "run", tmp_path / "report.html", title=SCRIPT).as_uri()

    page, heard = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("console", lambda message: heard.append(message.text))
    page.on("pageerror", heard.append)
    page.on("request", lambda request: heard.append(request.url))
    page.goto(address)
    assert heard == [address] and page.title() != "ran"
    text = page.inner_text("body")
    assert "Better" in text and f"{SCRIPT} topic-0" in text and f"topic-0 {SCRIPT}" in text
    assert page.locator("script").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_huge_run_stays_small_and_says_what_is_left_out(tmp_path):
    test = [Task(f"t{n}", f"{n} {'<' * 4000} topic-{n % 6}", expected="right") for n in range(1500)]
    seed = {f"r{n}": f"{n} {'&' * 2000}" for n in range(1500)}
    evolve(**quiz.options(test=test, initial_state=seed), rounds=2, run_dir=tmp_path / "run")
    page = write_report(tmp_path / "run", tmp_path / "report.html")
    assert page.stat().st_size < 5_000_000 and "left out" in page.read_text().lower()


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
def test_the_chart_is_legible_and_its_marks_agree_with_its_axis(browser, changes, tmp_path):
    given = quiz.options(test=quiz.questions(12, "test"), **changes)
    result = evolve(**given, rounds=4, run_dir=tmp_path / "run")
    page = browser.new_page()
    page.goto(write_report(tmp_path / "run", tmp_path / "report.html").as_uri())
    for width in (1200, 360):
        page.set_viewport_size({"width": width, "height": 800})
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
