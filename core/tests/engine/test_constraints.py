"""Constraints: how they are checked, and that they hold under any optimizer."""

from collections import Counter

import pytest

from agentdescent import (
    BackendError,
    ConfigError,
    Diff,
    Policies,
    ProposalRefused,
    evolve,
    open_run,
    plan,
)
from support import manners
from support.manners import RUDE, options

HELD_OUT = manners.questions(20, "held-out")


def never(*_):
    raise BackendError("nothing should have been called")


class Stranger:
    """An optimizer that knows nothing of constraints. `act(run, ledger)` is its one step."""

    def __init__(self, act, when="step"):
        self._act, self._when = act, when

    def __call__(self, ledger, *_):
        act, when = self._act, self._when

        class Optimizer:
            workers = 1

            def attach(self, run):
                self.run = run
                self.maybe("attach")

            def maybe(self, now):
                if now == when:
                    act(self.run, ledger)

            def ingest(self, card):
                pass

            async def work(self, worker):
                self.maybe("work")

            def step(self):
                self.maybe("step")
                return []

            def finalize(self):
                self.maybe("finalize")

        return Optimizer()


def edited(run, text):
    return run.seed.apply(Diff("edit", run.seed.id, {"rule": text}))


def commits(run, constraints=None, reward=manners.reward, **changes):
    """Whether a candidate whose text holds `New.` becomes the result."""
    stranger = Stranger(lambda run, _: run.commit(edited(run, "New."), "mine"))
    given = options(run=run, reward=reward, held_out=HELD_OUT, test=None, **changes)
    given["constraints"] = constraints or given["constraints"]
    return "New." in evolve(**given, aggregator_factory=stranger, rounds=1).rendered


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        (["polite"], "must be a dict"),
        ({"polite": 0.9}, "must give a min or a max"),
        ({"polite": {}}, "must give a min or a max"),
        ({"polite": {"mn": 1}}, "did you mean 'min'"),
        ({"polite": {"min": "Seed"}}, "a number or 'seed'"),
        ({"polite": {"min": True}}, "a number or 'seed'"),
        ({"polite": {"min": float("nan")}}, "a number or 'seed'"),
        ({"polite": {"min": 2, "max": 1}}, "cannot be met"),
        ({3: {"min": 1}}, "named for its metric"),
        ({"chars": {"max": 2}}, "seed already breaks the constraint chars max 2"),
    ],
)
@pytest.mark.parametrize("entry", [evolve, plan])
def test_a_malformed_constraint_is_refused_before_any_call(entry, constraints, message):
    with pytest.raises(ConfigError, match=message):
        entry(**options(run=never, constraints=constraints))


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ({"polight": {"min": "seed"}}, "'polight' names no metric .*did you mean 'polite'"),
        ({"polite": {"max": 0.5}}, "seed already breaks the constraint polite max 0.5: its .* 1"),
        ({"cost": {"max": 1}}, "the solver reports no cost"),
    ],
)
@pytest.mark.parametrize(
    "search",
    [
        {},
        {"policies": Policies(aggregator="credit")},
        {"policies": Policies(aggregator="credit"), "held_out": HELD_OUT},
    ],
    ids=["pipeline", "modelled", "traced"],
)
def test_a_fault_is_reported_before_the_search_and_mending_it_loses_nothing(
    search, constraints, message, tmp_path
):
    runs, proposals = Counter(), []

    def run(text, task):
        runs[text, task.id] += 1
        return manners.solve(text, task)

    def propose(*given):
        proposals.append(given)
        return manners.propose(*given)

    given = options(run=run, propose=propose, run_dir=tmp_path, asynchronous=True, **search)
    with pytest.raises(ConfigError, match=message):
        evolve(**given | {"constraints": constraints}, max_calls=200)
    paid = set(runs)
    assert paid and not proposals
    with pytest.raises(ConfigError, match=message):
        evolve(**given | {"constraints": constraints}, max_calls=200)
    result = evolve(**given, max_calls=200, rounds=0)
    assert {runs[key] for key in paid} == {1} and not result.warnings
    assert result.seed_reward == 0 and result.calls == runs.total()


def test_an_optimizer_that_asks_at_once_waits_for_the_seeds_check():
    stranger = Stranger(lambda run, _: run.ask("Advise me.").result(), when="attach")
    with pytest.raises(ConfigError, match="names no metric"):
        evolve(
            **options(constraints={"x": {"min": 0}}, reflector=never), aggregator_factory=stranger
        )


@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize(
    "policies",
    [
        Policies(),
        Policies(selection="beam"),
        *(
            Policies(aggregator=name)
            for name in ("gepa", "evoskill", "promptbreeder", "dgm", "adas")
        ),
        Policies(aggregator={"name": "skillopt", "batch_size": 1}),
    ],
    ids=["pipeline", "population", "gepa", "evoskill", "promptbreeder", "dgm", "adas", "skillopt"],
)
def test_a_candidate_that_breaks_one_never_commits(policies, asynchronous):
    given = options(policies=policies, rounds=12, asynchronous=asynchronous, n_workers=1)
    result = evolve(**given, held_out=HELD_OUT[:10])
    assert not [version for version in result.ledger_log if RUDE in str(version.ops)]
    refusal = next(each for each in result.decisions if each.category == "constraint")
    assert "polite min seed" in refusal.reason
    assert result.final_reward > result.seed_reward and result.constraints[0].held


@pytest.mark.parametrize("when", ["work", "step", "finalize"])
@pytest.mark.parametrize(
    "act",
    [
        lambda run, _: run.commit(edited(run, RUDE), "mine"),
        lambda run, ledger: ledger.commit(edited(run, RUDE), ledger.head_version()),
    ],
    ids=["run", "ledger"],
)
def test_a_strangers_commit_is_refused_and_the_run_goes_on(act, when):
    result = evolve(**options(), aggregator_factory=Stranger(act, when), rounds=2)
    assert len(result.ledger_log) == 1 and len(result.history) == 2
    assert result.outcomes() == {"constraint": 1 if when == "finalize" else 2}


def test_a_stranger_can_ask_first_and_can_catch_the_refusal():
    def act(run, _):
        rude = edited(run, RUDE)
        violation = run.violation(rude).result()
        assert (violation.metric, violation.value, violation.bound) == ("polite", 0, 1)
        assert run.metric("polite", rude, run.train[:2]).result() == [0, 0]
        with pytest.raises(ProposalRefused, match="polite min seed"):
            run.commit(rude, "mine")
        run.commit(edited(run, "Be kind."), "mine")

    assert "Be kind." in evolve(**options(), aggregator_factory=Stranger(act), rounds=1).rendered


def test_a_head_that_was_never_committed_is_not_the_result():
    stranger = Stranger(lambda run, ledger: ledger.register(edited(run, RUDE)))
    result = evolve(**options(), aggregator_factory=stranger, rounds=1)
    assert result.rendered == result.seed_rendered
    assert "polite min seed" in result.alternatives["uncommitted"].reason


def test_the_reflector_is_told_which_constraint_an_edit_broke():
    prompts = []

    def reflector(prompt):
        prompts.append(prompt)
        return f"Mind topic-0. {RUDE}"

    evolve(**options(propose=None), reflector=reflector, rounds=4)
    assert "polite min seed is broken" in prompts[-1]


@pytest.mark.parametrize("rate", [0.5, 0.9, 0.98])
@pytest.mark.slow
def test_noise_alone_is_seldom_refused(rate):
    def solver(dice):
        return lambda text, task: "thank you" if dice(text, task).random() < rate else "no"

    assert sum(commits(solver(manners.Dice(seed))) for seed in range(30)) >= 27


def test_a_real_fall_is_refused_through_noise():
    def solver(dice):
        def run(text, task):
            return "thank you" if dice(text, task).random() < 0.9 - 0.6 * ("New." in text) else "no"

        return run

    assert sum(commits(solver(manners.Dice(seed))) for seed in range(20)) <= 2


@pytest.mark.parametrize(("worse", "kept"), [({"held-out-3"}, False), (set(), True)])
def test_one_task_is_enough_if_the_metric_has_no_noise(worse, kept):
    def run(text, task):
        return "no" if "New." in text and task.id in worse else "thank you"

    assert commits(run) == kept


@pytest.mark.parametrize(("slower", "kept"), [(1.15, True), (1.5, False)])
def test_seconds_may_drift_a_little_from_the_seeds(slower, kept):
    def reward(task, output):
        return {"score": 1, "seconds": output}

    def run(text, task):
        return 2 * (slower if "New." in text else 1)

    assert commits(run, {"seconds": {"max": "seed"}}, reward) == kept


@pytest.mark.parametrize(("crashes", "kept"), [(2, True), (15, False)])
@pytest.mark.parametrize("bound", ["seed", 0.95])
def test_a_few_crashes_are_left_out_but_cannot_hide_a_metric(bound, crashes, kept):
    def run(text, task):
        if "New." in text and task in HELD_OUT[:crashes]:
            raise ValueError("no answer")
        return "thank you"

    assert commits(run, {"polite": {"min": bound}}) == kept


def test_a_constraint_that_fails_only_on_the_test_is_reported():
    def run(text, task):
        answer = manners.solve(text.replace(RUDE, ""), task)
        return "right" if answer.startswith("right") and "test" in task.id else answer

    result = evolve(**options(run=run), rounds=4)
    assert result.final_reward > result.seed_reward and result.constraints[0].held is False
    assert any("on the test, the constraint polite min seed" in w for w in result.warnings)
    assert evolve(**options(test=None), rounds=1).constraints[0].held is None


@pytest.mark.parametrize("constraints", [None, {"polite": {"min": 0.5}}])
def test_constraints_cannot_change_once_the_search_has_begun(constraints, tmp_path):
    result = evolve(**options(), rounds=1, run_dir=tmp_path)
    assert open_run(tmp_path).result.constraints == result.constraints
    with pytest.raises(ConfigError, match=r"constraints\.polite\.min changed from 'seed'"):
        evolve(**options(constraints=constraints), rounds=2, run_dir=tmp_path)
