"""A run starts from what an earlier one paid for, though its data or its settings differ."""

import random
import re
import shutil
from collections import Counter
from functools import partial
from types import ModuleType

import pytest
from attrs import evolve as changed

from agentdescent import (
    AppendRules,
    BackendError,
    ConfigError,
    Policies,
    Task,
    Usage,
    evolve,
    open_run,
    plan,
    read_evidence,
    report_usage,
    stored_splits,
)
from agentdescent.columns import Annotation

TOPICS = 4
SEED = "Answer the question."


def rows(numbers, **fields):
    """Their ids are places in a file, as a reader of data gives them."""
    return [
        Task(f"row-{place}", f"question {n} on topic-{n % TOPICS}", expected="right", **fields)
        for place, n in enumerate(numbers)
    ]


def exact(task, output):
    return output == task.expected


def lenient(task, output):
    return 1 if output == task.expected else 0.25


class Models:
    def __init__(self, teaches=True, fails_at=None):
        self.solved, self.shown, self.teaches, self.fails_at = [], [], teaches, fails_at

    def solve(self, text, task, model="small"):
        if len(self.solved) == self.fails_at:
            raise BackendError("the service is gone")
        self.solved.append((str(text), task.prompt))
        return "right" if f"Mind {task.prompt.split()[-1]}." in text else "wrong"

    def reflect(self, prompt):
        self.shown += (failures := re.findall(r"question \d+ on topic-\d", prompt))
        if not self.teaches:
            return "NO CHANGE"
        lessons = [*re.findall(r"Mind topic-\d\.", prompt), f"Mind {failures[0].split()[-1]}."]
        return f"```\n{' '.join(dict.fromkeys(lessons))}\n```" if self.rewrites else lessons[-1]

    def run(self, tasks, folder, optimizer="pipeline", entry=evolve, **options):
        self.rewrites = optimizer == "gepa"
        defaults = {
            "reward": exact,
            "run": self.solve,
            "reflector": self.reflect,
            "initial_state": SEED,
            "policies": Policies(aggregator=optimizer),
            "max_calls": 110,
            "max_concurrency": 1,
        }
        if optimizer == "credit":  # Each of its rounds fits a model, which takes time.
            defaults |= {"max_concurrency": 8, "rounds": 1 if "reuse" in options else 7}
        if "test" not in options:
            tasks, defaults["test"] = tasks[:-6], tasks[-6:]
        return entry(tasks, run_dir=folder, **defaults | options)


def sides(folder):
    splits = read_evidence(folder).splits
    return {task.prompt: name for name, tasks in splits.items() for task in tasks}


def stored(folder):
    evidence = read_evidence(folder)
    return Counter((r.artifact, r.task.prompt, r.sample) for r in evidence.rollouts)


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    """For each optimizer, a finished run on 30 rows: its folder, its models and its result."""
    runs = {}

    def run(optimizer="pipeline"):
        if optimizer not in runs:
            folder, models = tmp_path_factory.mktemp(optimizer), Models()
            runs[optimizer] = folder, models, models.run(rows(range(30)), folder, optimizer)
            assert runs[optimizer][2].test.gain > 0.5
        return runs[optimizer]

    return run


@pytest.mark.parametrize("optimizer", ["pipeline", "credit", "gepa"])
def test_rows_are_added_removed_and_reordered(earlier, tmp_path, optimizer):
    old, before, first = earlier(optimizer)
    data, ledger = rows(random.Random(0).sample(range(2, 36), 34)), old / "ledger.sqlite"
    content, models = ledger.read_bytes(), Models(teaches=False)
    result = models.run(data, tmp_path, optimizer, reuse=old)
    assert ledger.read_bytes() == content
    now = sides(tmp_path)
    assert all(now[prompt] == side for prompt, side in sides(old).items() if prompt in now)
    assert not {case.seed.task.prompt for case in result.test_cases} & {*before.shown}
    # Every call gave a rollout that was not there before.
    assert stored(tmp_path).total() == result.reused.rollouts + len(models.solved)
    assert {key for key in stored(old) if key[1] in now} <= stored(tmp_path).keys()
    assert optimizer == "credit" or not {*models.solved} & {*before.solved}
    assert result.calls == len(models.solved) + result.usage.get("reflector", Usage()).calls
    assert sorted(result.rendered.split()) == sorted(first.rendered.split())
    assert (first.test.looks, result.test.looks, result.reused.rescored) == (1, 2, 0)
    assert open_run(tmp_path).result == result


@pytest.mark.parametrize("optimizer", ["pipeline", "credit", "gepa"])
def test_a_new_scorer_needs_no_call_to_the_solver(earlier, tmp_path, optimizer):
    old, before, first = earlier(optimizer)
    models = Models(teaches=False)
    result = models.run(rows(range(30)), tmp_path, optimizer, reuse=old, reward=lenient)
    assert result.reused.rescored == result.reused.rollouts == len(before.solved)
    assert stored(tmp_path).total() == len(before.solved) + len(models.solved)
    assert (result.test.seed, first.test.seed) == (0.25, 0)
    assert result.test.final >= first.test.final
    assert {rollout.reward for rollout in read_evidence(tmp_path).rollouts} == {0.25, 1}


def test_only_a_corrected_label_is_judged_again_and_the_solvers_cost_is_kept(tmp_path):
    judged, models, data = [], Models(), rows(range(30))

    def solve(text, task):
        report_usage(input_tokens=7, output_tokens=0, cost=0.5)
        return models.solve(text, task)

    def judge(task, output):
        judged.append(task.id)
        return exact(task, output)

    options = {"run": solve, "reward": judge, "rounds": 0}
    models.run(data, tmp_path / "a", **options)
    judged.clear()
    models.solved.clear()
    data[-1] = changed(data[-1], expected="wrong")
    result = models.run(data, tmp_path / "b", reuse=tmp_path / "a", **options)
    assert (judged, models.solved, result.calls) == (["row-29"], [], 0)
    cost = result.metrics["cost"].seed
    assert (result.test.seed, cost.mean, cost.n) == (1 / 6, 0.5, 6)

    data[-2] = changed(data[-2], meta={"also right": Annotation("wrong")})
    models.run(data, tmp_path / "c", reuse=tmp_path / "b", **options)
    assert (judged, models.solved) == (["row-29", "row-28"], [])


def test_a_scorer_that_keeps_its_name_and_changes_its_code_is_a_new_one(tmp_path):
    models, data = Models(), rows(range(12))
    models.run(data, tmp_path / "a", rounds=0, reward=lambda task, output: 0.1)
    result = models.run(
        data, tmp_path / "b", rounds=0, reward=lambda task, output: 0.2, reuse=tmp_path / "a"
    )
    assert (result.test.seed, result.calls) == (pytest.approx(0.2), 0)


GRADER = """
class Grader:
    def __init__(self, mark):
        self.mark, self.calls, self.seen = mark, 0, []
    def __call__(self, task, output):
        self.calls += 1
        self.seen.append(output)
        return self.grade()
    def grade(self):
        return self.mark * WEIGHT
"""
SCORERS = {
    "table": "marks = {'any': [MARK]}; reward = lambda task, output: marks['any'][0]",
    "pattern": "p = re.compile('MARK'); reward = lambda task, output: float(p.pattern)",
    "argument": GRADER + "WEIGHT = 1; reward = Grader(MARK)",
    "method": GRADER.replace("WEIGHT", "MARK") + "reward = Grader(1)",
    "module": "reward = lambda task, output: helpers.mark()",
    "cache": "kept = {}\ndef reward(task, output):\n kept[task.id] = MARK\n return kept[task.id]",
}


@pytest.mark.parametrize("name", SCORERS)
def test_a_scorer_is_new_exactly_when_what_it_reads_has_been_edited(tmp_path, name):
    def scorer(mark):
        own = {"__name__": "own", "re": re, "helpers": (helpers := ModuleType("helpers"))}
        exec(f"def mark(): return {mark}", vars(helpers))
        exec(SCORERS[name].replace("MARK", str(mark)), own)
        return own["reward"]

    run, first = partial(Models().run, rows(range(12)), rounds=0), scorer(0.25)
    run(tmp_path, reward=first)
    assert run(None, reward=first, reuse=tmp_path).reused.rescored == 0
    result = run(None, reward=scorer(0.5), reuse=tmp_path)
    assert (result.test.seed, result.calls) == (0.5, 0)


@pytest.mark.parametrize("optimizer", ["pipeline", "credit", "gepa"])
def test_another_model_reuses_the_proposals_and_no_output(earlier, tmp_path, optimizer):
    old, _, first = earlier(optimizer)
    models = Models(teaches=False)
    solver = partial(models.solve, model="large")
    result = models.run(rows(range(30)), tmp_path, optimizer, reuse=old, run=solver)
    assert result.reused.rollouts == 0 and stored(tmp_path).total() == len(models.solved)
    assert "no stored output was reused, as the solver's argument model" in result.warnings[0]
    assert result.test.final >= first.test.final


def test_another_solver_is_seen_by_its_code_and_through_a_strategys_wrapper(tmp_path):
    class Wrapping(AppendRules):
        def solver(self, run):
            return lambda text, task: run(text, task)

    models = Models()
    for name, strategy, solvers in [
        ("code", None, [lambda text, task: "right", lambda text, task: "wrong"]),
        ("wrapped", Wrapping(), [partial(models.solve, model=model) for model in "ab"]),
    ]:
        run = partial(models.run, rows(range(12)), rounds=0, strategy=strategy)
        run(tmp_path / name, run=solvers[0])
        reused = [run(None, entry=plan, run=each, reuse=tmp_path / name).reused for each in solvers]
        assert [each.rollouts for each in reused] == [8, 0]


def test_a_result_that_is_now_worse_than_the_seed_is_not_the_start(earlier, tmp_path):
    def contrary(task, output):
        return output != task.expected

    result = Models(False).run(rows(range(30)), tmp_path, reuse=earlier()[0], reward=contrary)
    assert result.rendered == result.seed_rendered and result.test.final == 1


@pytest.mark.parametrize("optimizer", ["pipeline", "credit", "gepa"])
def test_the_earlier_edits_are_moved_to_a_seed_that_the_user_has_changed(
    earlier, tmp_path, optimizer
):
    old, _, first = earlier()
    options = {"initial_state": "Be kind.\nMind topic-0.", "strategy": "append-rules", "rounds": 6}
    result = Models(teaches=False).run(rows(range(30)), tmp_path, optimizer, reuse=old, **options)
    assert "Be kind." in result.rendered and SEED not in result.rendered
    assert result.rendered.count("topic-0") == 1 and result.test.final >= first.test.final


def test_an_applied_result_is_the_new_seed_and_is_not_paid_for_again(earlier, tmp_path):
    old, before, first = earlier()
    models = Models()
    result = models.run(rows(range(30)), tmp_path, reuse=old, initial_state=first.state)
    assert result.test.seed == first.test.final and not {*models.solved} & {*before.solved}
    assert sides(tmp_path) == sides(old)


def test_a_row_keeps_its_side_and_its_outputs_through_a_run_that_lacks_it(earlier, tmp_path):
    old, before, _ = earlier()
    Models().run(rows(range(12, 40)), tmp_path / "b", reuse=old, rounds=1)
    data, models = rows([*range(12, 40), *range(12)]), Models()
    result = models.run(data, tmp_path / "c", reuse=tmp_path / "b", rounds=1)
    assert sides(tmp_path / "c") == sides(old) | sides(tmp_path / "b")
    assert not {*models.solved} & {*before.solved} and result.test.looks == 3
    assert "tasks were put back in the split that they had" in result.warnings[0]


def test_copies_and_groups_follow_the_rows_that_were_there(earlier, tmp_path):
    old = earlier()[0]
    was, data = sides(old), rows(range(34))
    learnt = next(n for n, task in enumerate(data) if was[task.prompt] == "train")
    for n in (learnt, 29, 30):
        data[n] = changed(data[n], group="acme")
    data[28], data[31] = (changed(data[n], group="zeta") for n in (28, 31))
    data[32] = changed(data[32], prompt=f"  {data[learnt].prompt.upper()}")
    assert stored_splits(old, data)[28:] == ["test", "test", "train", "test", "train", None]

    planned = Models().run(data[:24], tmp_path, entry=plan, reuse=old, test=data[24:])
    assert [task.id for task in planned.test] == [f"row-{n}" for n in (*range(24, 29), 31, 33)]
    assert {"row-30", "row-32"} <= {task.id for task in planned.train}
    assert "1 test tasks were left out" in planned.warnings[1] and planned.reused.rollouts
    assert not [*tmp_path.iterdir()]


def test_tasks_that_only_their_ids_tell_apart_do_not_share_outputs(tmp_path):
    solved = []

    def solve(text, task):
        solved.append(task.id)
        return task.id

    def run(names, **options):
        tasks = [Task(name, "Fix the bug.") for name in names]
        given = {"run": solve, "propose": print, "rounds": 0, "held_out_frac": 0.5}
        return evolve(tasks, lambda task, output: output == task.id, **given, **options)

    run("abcd", run_dir=tmp_path)
    result = run(sorted({*"abcdxyz"} - {solved[0]}), reuse=tmp_path)
    assert (result.seed_reward, result.reused.rollouts, result.warnings) == (1, 1, [])
    assert len(solved) == len({*solved}) == 4


class Picture:
    def __init__(self, pixels):
        self.pixels = pixels

    def __repr__(self):
        return "<picture>"


def test_objects_go_by_their_content_and_are_not_rescored_from_their_print(tmp_path):
    def run(order, reward, **options):
        tasks = [Task(str(n), Picture(bytes([p])), expected=p) for n, p in enumerate(order)]
        given = {"run": lambda text, task: task.prompt, "propose": print, "rounds": 0}
        return evolve(tasks, reward, **given, **options)

    def first(task, output):
        return output.pixels[0] == task.expected

    def second(task, output):
        return first(task, output) / 2

    run(range(5), first, run_dir=tmp_path)
    assert run([4, 3, 2, 1, 0], first, reuse=tmp_path).calls == 0
    result = run(range(5), second, reuse=tmp_path)
    assert (result.seed_reward, result.calls) == (0.5, 2)
    assert "2 stored outputs cannot be given a new score" in result.warnings[0]


@pytest.mark.parametrize("optimizer", ["pipeline", "gepa"])
def test_it_resumes_to_the_same_result_though_the_earlier_run_is_gone(earlier, tmp_path, optimizer):
    old = shutil.copytree(earlier(optimizer)[0], tmp_path / "old")
    data, options = rows(range(40, 0, -1)), {"reuse": old, "reward": lenient}
    whole = (straight := Models()).run(data, tmp_path / "whole", optimizer, **options)
    with pytest.raises(BackendError):
        (cut := Models(fails_at=3)).run(data, tmp_path / "cut", optimizer, **options)
    assert open_run(tmp_path / "cut").result.reused == whole.reused
    shutil.rmtree(old)
    result = (rest := Models()).run(data, tmp_path / "cut", optimizer, **options)
    assert (result.rendered, result.test) == (whole.rendered, whole.test)
    edited, *warnings = result.warnings  # The solver that was cut short has another `fails_at`.
    assert "source has been edited" in edited
    assert warnings == whole.warnings and len(cut.solved) == 3
    assert sorted(cut.solved + rest.solved) == sorted(straight.solved)


def test_directories_that_cannot_serve_are_refused_before_any_call(earlier, tmp_path):
    old, other, models, data = earlier()[0], earlier("gepa")[0], Models(), rows(range(31))
    Models().run(data, tmp_path, reuse=old, rounds=0)
    for folder, tasks, reuse, cause in [
        (old, data, None, f"data.* changed.*--from {old}"),
        (old, data, old, "the new run needs another directory"),
        (other, data, old, "holds a run already, which did not reuse"),
        (tmp_path, data, other, f"reused {old}, and not {other}"),
        (tmp_path, rows(range(32)), old, f"changed.*--from {tmp_path}"),
    ]:
        with pytest.raises(ConfigError, match=cause):
            models.run(tasks, folder, reuse=reuse)
    assert not models.solved
