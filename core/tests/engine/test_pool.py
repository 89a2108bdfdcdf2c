"""A pooled run learns from every task, and both of its rewards are really measured."""

from statistics import fmean

import pytest

from agentdescent import (
    BackendError,
    ConfigError,
    ContractError,
    DefaultSplit,
    Policies,
    Task,
    TransientError,
    Unmeasured,
    evolve,
    open_run,
    plan,
    read_evidence,
)
from support import quiz
from support.quiz import Counted, questions
from support.scripted import Scripted, knowing, scripted_options

ALL = range(quiz.TOPICS)


def topics(run, *numbers):
    return [task for task in run.train if int(quiz.topic(task)[-1]) in numbers]


def learn(*numbers, on=None):
    """A step that commits a head which knows these topics, and may choose the tasks to score."""

    def step(run):
        run.commit(knowing(run, *numbers), "learnt")
        if on:
            run.score_on(on(run))

    return step


def everything(run):
    return run.train


def rewards(result):
    return result.seed_reward, result.final_reward, result.scored_on


def failing(when, error=None):
    def solve(rendered, task):
        if when(rendered, task):
            raise error or TransientError("503", retry_after=0)
        return quiz.solve(rendered, task)

    return solve


def test_the_proposer_may_see_every_task_but_the_tests(asynchronous):
    propose, test = Counted(quiz.propose), questions(6, "test")

    def ask(tasks):
        return lambda run: run.propose(
            run.seed, run.rollouts(run.seed, tasks(run)).result()
        ).result()

    given = {"propose": propose, "test": test, "asynchronous": asynchronous}
    assert evolve(**scripted_options(ask(everything), **given)).pooled
    assert {call[1].id for call in propose.calls} == {task.id for task in questions(60)}
    with pytest.raises(ContractError, match="held out from every proposer"):
        evolve(**scripted_options(ask(lambda _: test), **given))


@pytest.mark.parametrize(
    ("given", "pooled"),
    [
        ({}, True),
        ({"held_out": DefaultSplit(questions(12, "held-out"))}, True),
        ({"held_out": questions(12, "held-out")}, False),
        ({"held_out_frac": 0.4}, False),
        ({"policies": Policies(acceptance="strict")}, False),
        (
            {
                "held_out": DefaultSplit(questions(12, "b")),
                "policies": Policies(acceptance="strict"),
            },
            False,
        ),
        ({"held_out": DefaultSplit(questions(12, "b")), "aggregator_factory": None}, False),
        ({"aggregator_factory": type("Declines", (Scripted,), {"pools_tasks": False})}, False),
    ],
)
def test_a_run_pools_only_if_nobody_chose_a_split_or_a_gate(given, pooled):
    options = scripted_options(**given)
    planned, result = plan(**options), evolve(**options)
    assert (planned.pooled, result.pooled) == (pooled, pooled)
    assert result.scored_on == (len(planned.held_out) if pooled else None)


def test_the_nominal_split_and_a_small_least_budget_are_those_of_a_run_that_does_not_pool(tmp_path):
    test, stored = questions(6, "test"), []
    pooled, split = scripted_options(test=test), scripted_options(test=test, held_out_frac=0.4)
    one, other = plan(**pooled), plan(**split)
    assert (one.train, one.held_out) == (other.train, other.held_out)
    assert one.least_calls == other.least_calls
    for name, options in (("pooled", pooled), ("split", split)):
        evolve(**options, run_dir=tmp_path / name)
        stored.append(open_run(tmp_path / name))
    assert (stored[0].identity, stored[0].sizes) == (stored[1].identity, stored[1].sizes)


def test_the_old_default_share_is_still_accepted_beside_held_out():
    options = quiz.options(held_out_frac=0.4)
    assert (
        "held_out_frac does not size the split when held_out is given" in plan(**options).warnings
    )


def test_a_pool_needs_unique_ids():
    twin = Task("train-0", "another question on topic-0")
    with pytest.raises(ConfigError, match="ids must be unique"):
        plan(**scripted_options(held_out=DefaultSplit([twin])))


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ({"held_out_frac": 0.4}, {}, "would now pool its tasks"),
        ({"policies": Policies(acceptance="strict")}, {}, "would now pool its tasks"),
        ({}, {"held_out_frac": 0.4}, "it pooled its tasks"),
    ],
)
def test_a_stored_run_does_not_switch_between_a_chosen_split_and_a_pool(
    tmp_path, before, after, message
):
    evolve(**scripted_options(**before), run_dir=tmp_path)
    with pytest.raises(ConfigError, match=message):
        evolve(**scripted_options(**after), run_dir=tmp_path)


def test_a_split_that_nobody_chose_goes_on_as_a_pool(tmp_path, monkeypatch):
    options = scripted_options(learn(0), learn(0, 1), run_dir=tmp_path)
    with monkeypatch.context() as older:
        older.setattr(Scripted, "pools_tasks", False)
        first = evolve(**options, rounds=1)
    second = evolve(**options, rounds=2)
    assert (first.pooled, second.pooled) == (False, True)
    assert second.final_reward > first.final_reward


def test_tasks_chosen_in_attach_are_the_only_ones_on_which_the_seed_is_scored():
    options = scripted_options(attach=lambda run: run.score_on(topics(run, 0)))
    assert plan(**options).pooled
    result = evolve(**options)
    assert (result.calls, result.scored_on) == (10, 10)


def test_both_rewards_follow_the_head_and_the_chosen_tasks(tmp_path, asynchronous):
    steps = (
        learn(0, 1, on=lambda run: topics(run, 1, 2)),
        lambda run: run.score_on(topics(run, 0, 1)),
        learn(1),
    )
    given = {"initial_state": {"0": "topic-0"}, "asynchronous": asynchronous, "run_dir": tmp_path}
    result = evolve(**scripted_options(*steps, finalize=learn(0, 1, 2, on=everything), **given))
    assert [row.held_out_reward for row in result.history][:3] == [0.5, 1.0, 0.5]
    assert rewards(result) == (pytest.approx(1 / 6), 0.5, 60)
    evidence = read_evidence(tmp_path)
    for state, reward in ((result.seed_state, result.seed_reward), (result.state, 0.5)):
        own = [r.reward for r in evidence.rollouts if evidence.artifacts[r.artifact].state == state]
        assert (len(own), fmean(own)) == (60, reward)


def test_rollouts_that_the_optimizer_has_paid_for_are_not_paid_for_again():
    def measure(run):
        for artifact in (run.seed, knowing(run, 0)):
            run.rollouts(artifact, run.train).result()

    result = evolve(**scripted_options(measure, learn(0, on=everything)))
    assert (result.calls, result.scored_on) == (120, 60)


@pytest.mark.parametrize(
    ("tasks", "given", "message"),
    [
        (everything, {"held_out_frac": 0.4}, "is for a pooled run"),
        (lambda _: [], {}, "at least one task"),
        (lambda _: questions(2, "test"), {"test": questions(2, "test")}, "unlike 'test-0'"),
        (lambda _: ["train-0"], {}, "only a Task"),
    ],
)
def test_score_on_refuses_what_it_cannot_score(tasks, given, message):
    with pytest.raises(ContractError, match=message):
        evolve(**scripted_options(lambda run: run.score_on(tasks(run)), **given))


def test_a_score_that_the_budget_cannot_cover_does_not_end_the_search():
    steps = (learn(0, on=everything), learn(0, 1, on=lambda run: topics(run, 1, 2)))
    result = evolve(**scripted_options(*steps, max_calls=80))
    assert [row.held_out_reward for row in result.history][:2] == [0, 0.5]
    assert (result.stop_reason, rewards(result)) == ("done", (0, 0.5, 20))


def test_a_last_head_is_scored_on_as_many_tasks_as_the_budget_covers():
    options = scripted_options(finalize=learn(*ALL, on=everything), test=questions(6, "test"))
    result = evolve(**options, max_calls=24 + 24 + 2 * 10 + 13)
    assert (rewards(result), result.test.n) == ((0, 1, 34), 6)
    assert any("on 34 tasks in place of 60" in warning for warning in result.warnings)


def test_a_last_head_that_was_measured_on_other_tasks_only_is_kept():
    def spend(run):
        run.rollouts(knowing(run, *ALL), run.held_out[:5]).result()
        run.rollouts(knowing(run, 1), run.train[: int(run.calls_left)]).result()

    last = learn(*ALL, on=lambda run: run.train[:10])
    assert rewards(evolve(**scripted_options(spend, finalize=last, max_calls=60))) == (0, 1, 5)


def test_a_last_head_that_was_never_measured_gives_way_to_the_one_before():
    def spend(run):
        run.rollouts(knowing(run, 1), run.train[: int(run.calls_left)]).result()

    result = evolve(**scripted_options(learn(0), spend, finalize=learn(*ALL), max_calls=60))
    assert (result.state, result.scored_on) == ({"0": "topic-0"}, 24)
    assert "the last edit could not be scored, so it was left out" in result.warnings


def test_a_task_that_fails_under_the_seed_is_left_out_of_both_rewards():
    seen = []
    solve = failing(lambda rendered, task: task.id == "train-1" and "topic" not in rendered)
    steps = (learn(1, on=everything), lambda run: seen.append(len(run.held_out)))
    result = evolve(**scripted_options(*steps, run=solve, retries=0))
    assert (seen, rewards(result)) == ([59], (0, 9 / 59, 59))


def test_a_task_that_is_rejected_under_the_head_is_not_counted_as_unchanged():
    def rejected(rendered, task):
        return task.id == "train-1" and "topic" in rendered

    solve = failing(rejected, Unmeasured("400"))
    result = evolve(**scripted_options(learn(*ALL, on=everything), run=solve))
    assert (result.history[0].held_out_reward, rewards(result)) == (1, (0, 1, 59))


def test_a_head_that_the_service_often_rejects_is_not_the_result():
    solve = failing(
        lambda text, task: "topic-1" in text and "-1" in quiz.topic(task), Unmeasured("400")
    )
    result = evolve(**scripted_options(learn(0, on=everything), learn(*ALL), run=solve))
    assert (result.state, result.scored_on) == ({"0": "topic-0"}, 60)


def test_the_last_whole_score_stands_until_an_unanswered_task_is_answered():
    errors = [TransientError("503")]
    solve = failing(
        lambda text, task: task.id == "train-1" and "topic" in text and errors and errors.pop()
    )
    steps = (learn(*ALL, on=everything), lambda run: None)
    result = evolve(**scripted_options(*steps, run=solve, retries=0))
    assert [row.held_out_reward for row in result.history][:2] == [0, 1]
    assert result.scored_on == 60


def test_a_hopeless_task_is_dropped_though_it_is_nominally_held_out():
    bad, sizes = plan(**scripted_options()).held_out[0], []
    solve = Counted(failing(lambda text, task: task.id == bad.id and "topic" in text))

    def insist(run):
        with pytest.raises(Unmeasured):
            run.rollouts(knowing(run, 0), [bad]).result()
        sizes.append((len(run.train), len(run.held_out)))

    result = evolve(**scripted_options(*[insist] * 5, learn(*ALL), run=solve, retries=0))
    assert (sizes[0], sizes[-1], rewards(result)) == ((60, 24), (59, 23), (0, 1, 23))
    assert sum(task.id == bad.id for _, task in solve.calls) == 1 + 3
    assert any("went unmeasured" in note and bad.id in note for note in result.warnings)


def test_an_outage_stops_the_run_and_the_same_call_completes_it(tmp_path, asynchronous):
    down = [True]
    solve = failing(lambda text, task: down and "topic-5" in text)
    given = {"run": solve, "retries": 0, "run_dir": tmp_path, "asynchronous": asynchronous}
    options = scripted_options(learn(0, on=everything), finalize=learn(*ALL), **given)
    with pytest.raises(BackendError) as stopped:
        evolve(**options)
    assert rewards(stopped.value.result) == (0, pytest.approx(1 / 6), 60)
    down.clear()
    assert rewards(evolve(**options)) == (0, 1, 60)


def test_a_target_that_is_reached_on_a_few_tasks_is_checked_on_the_pool():
    steps = (learn(0, on=lambda run: topics(run, 0)), learn(*ALL), learn(0))
    result = evolve(**scripted_options(*steps, target_reward=0.9))
    assert result.history[0].held_out_reward < 0.9
    assert (result.stop_reason, len(result.history)) == ("target_reward", 2)
    assert rewards(result) == (0, 1, 60)


def test_a_target_is_checked_on_200_tasks_at_most_and_a_clear_miss_on_fewer():
    given = {"tasks": questions(600), "target_reward": 0.9}
    given["attach"] = lambda run: run.score_on(topics(run, 0)[:10])
    assert evolve(**scripted_options(learn(*ALL), **given)).scored_on == 200
    missed = evolve(**scripted_options(learn(0), **given))
    assert (missed.stop_reason, missed.scored_on) == ("done", 32)


def test_a_target_that_the_budget_cannot_check_does_not_stop_the_run():
    steps = (learn(0, on=lambda run: topics(run, 0)),)
    result = evolve(**scripted_options(*steps, target_reward=0.9, max_calls=70))
    assert (result.stop_reason, rewards(result)) == ("done", (0, 1, 10))


def test_patience_counts_better_heads_and_not_easier_tasks():
    steps = (
        learn(0, on=lambda run: topics(run, 0)),
        learn(0, 1, on=everything),
        learn(0, 1, 2),
        lambda run: run.score_on(topics(run, 0, 3)),
        lambda run: run.score_on(topics(run, 0)),
        learn(*ALL),
    )
    options = scripted_options(*steps, patience=2)
    result = evolve(**options)
    assert (result.stop_reason, len(result.history)) == ("patience", 5)


def test_an_edit_that_quotes_any_pooled_task_is_noticed():
    tasks = [Task(t.id, f"one two three four five six {t.prompt}") for t in questions(12)]
    quoted = plan(**scripted_options(tasks=tasks)).held_out[0]

    def quote(run):
        run.commit(run.seed.with_state({"k": quoted.prompt.partition(" two ")[2]}), "quoted")

    assert evolve(**scripted_options(quote, tasks=tasks)).memorized == {"k": quoted.id}


def test_a_larger_budget_replays_the_run_and_scores_what_was_left(tmp_path):
    def overspend(run):
        run.rollouts(run.seed, run.train, sample=1).result()

    options = scripted_options(learn(0, on=everything), learn(*ALL), overspend)
    short = evolve(**options, max_calls=70, run_dir=tmp_path)
    longer = evolve(**options, max_calls=400, run_dir=tmp_path)
    assert (short.stop_reason, short.final_reward) == ("max_calls", 1)
    assert short.scored_on < 60
    assert (rewards(longer), longer.warnings) == ((0, 1, 60), [])
    assert longer.calls == evolve(**options, max_calls=400).calls


def test_the_least_budget_of_a_pooled_run_does_not_grow_with_its_tasks():
    few, many = (plan(**scripted_options(tasks=questions(count))) for count in (100, 1000))
    assert few.least_calls == many.least_calls < len(many.held_out)
