"""How long a large report takes to write, to open and to filter. It needs Chromium.

Each test row has an input of 2,000 characters, and one of three labels. A tenth get worse.
"""

import random
import tempfile
import time
from pathlib import Path
from statistics import median

from agentdescent import Task, evolve
from agentdescent_report import write_report
from support import desk, quiz

SIZES = (1_000, 10_000, 20_000)
CHARACTERS = 2_000
REPEATS = 3
WORDS = [f"word{n}" for n in range(5_000)]

FILTER = """([id, value]) => {
    const control = document.getElementById(id);
    control.value = value;
    control.dispatchEvent(new Event("input", {bubbles: true}));
}"""
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def rows(count):
    rng = random.Random(0)
    texts = (" ".join(rng.choices(WORDS, k=CHARACTERS // 6))[:CHARACTERS] for _ in range(count))
    return [Task(f"row-{n}", text, expected=desk.QUEUES[n % 3]) for n, text in enumerate(texts)]


def solve(text, task):
    if not task.id.startswith("row"):
        return quiz.solve(text, task)
    digit = int(task.id[-1])
    right = digit > 1 if "Mind" in text else digit == 0 or digit > 5
    return task.expected if right else desk.QUEUES[desk.QUEUES.index(task.expected) - 1]


def timed(page, action):
    """The seconds of CPU on the page's main thread, and on the clock, until the next frame."""
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable")

    def cpu():
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")

    before, began = cpu(), time.perf_counter()
    action()
    page.evaluate(PAINTED)
    return cpu() - before, time.perf_counter() - began


def visit(browser, path):
    page = browser.new_page()
    page.set_default_timeout(300_000)
    page.goto(path.with_name("empty.html").as_uri())  # so that the report keeps this process
    times = [timed(page, lambda: page.goto(path.as_uri()))]
    for change in (["words", "word123"], ["words", "word45"], ["label", "1"]):
        times.append(timed(page, lambda change=change: page.evaluate(FILTER, change)))
    held = [page.locator(f"{part} .example").count() for part in ("#examples", "#worse")]
    page.close()
    return times, held


def measure(browser, count, folder):
    evolve(**quiz.options(run=solve, test=rows(count)), rounds=2, run_dir=folder / "run")
    (folder / "empty.html").write_text("")
    began = time.process_time()
    path = write_report(folder / "run", folder / "report.html")
    writing = time.process_time() - began
    visits = [visit(browser, path) for _ in range(REPEATS)]
    held, worse = visits[0][1]
    steps = zip(*(times for times, _ in visits), strict=True)
    medians = [[*map(median, zip(*step, strict=True))] for step in steps]
    cells = [f"{count:,}", f"{held:,}", f"{worse:,} of {count // 10:,}"]
    cells += [f"{path.stat().st_size / 1e6:.1f} MB", f"{writing:.1f} s"]
    cells += [f"{cpu:.2f} s ({clock:.2f})" for cpu, clock in medians]
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    print("| Test rows | Held | Worse, held | File | Write | Open | First search | Next | Label |")
    print(f"|{'---|' * 9}")
    with desk.chromium() as browser:
        for size in SIZES:
            with tempfile.TemporaryDirectory() as scratch:
                measure(browser, size, Path(scratch))
