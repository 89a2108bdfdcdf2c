"""What `evolve()`, `plan()` and `evaluate()` give back, and what they refuse."""

import math
from itertools import groupby

import pytest

from agentdescent import (
    Aggregator,
    ConfigError,
    ContractError,
    Policies,
    Score,
    Task,
    evaluate,
    evolve,
    plan,
)
from support import quiz
from support.quiz import Counted, options, questions


def test_a_run_improves_the_artifact_and_counts_every_call(asynchronous):
    run, propose = Counted(quiz.solve), Counted(quiz.propose)
    result = evolve(
        **options(run=run, propose=propose, test=questions(30, "test"), asynchronous=asynchronous)
    )
    assert (result.seed_reward, result.final_reward) == (0, 1)
    assert (result.test.seed, result.test.final, result.test.n) == (0, 1, 30)
    assert 0.5 < result.test.interval[0] <= result.test.interval[1] <= 1
    assert result.usage["solver"].calls == len(run.calls)
    assert result.usage["proposer"].calls == len(propose.calls)
    assert result.calls == len(run.calls) + len(propose.calls)
    assert result.policies["acceptance"]["distribution"] == "agentdescent-default-acceptance"


def test_no_rollout_is_bought_twice(asynchronous):
    run = Counted(quiz.solve)
    evolve(**options(run=run, asynchronous=asynchronous))
    assert len(set(run.calls)) == len(run.calls)


def test_test_tasks_meet_the_seed_and_the_result_only_and_after_the_search(asynchronous):
    run = Counted(quiz.solve)
    result = evolve(**options(run=run, test=questions(9, "test"), asynchronous=asynchronous))
    assert all(task.id.startswith("test") for _, task in run.calls[-18:])
    assert not any(task.id.startswith("test") for _, task in run.calls[:-18])
    assert {text for text, _ in run.calls[-18:]} == {result.seed_rendered, result.rendered}


def test_the_test_keeps_to_one_prompt_for_a_while_so_that_a_server_can_cache_it():
    run = Counted(quiz.solve)
    evolve(**options(run=run, test=questions(32, "test"), max_concurrency=1))
    assert len([*groupby(text for text, _ in run.calls[-64:])]) <= 8


def test_an_unchanged_artifact_is_tested_once_and_gains_exactly_nothing():
    run = Counted(quiz.solve)
    result = evolve(**options(run=run, propose=lambda *_: None, test=questions(9, "test")))
    assert result.rendered == result.seed_rendered
    assert result.test.interval == [0, 0]
    assert sum(task.id.startswith("test") for _, task in run.calls) == 9


def test_a_proposer_sees_training_tasks_only(asynchronous):
    reflector = Counted(lambda prompt: "Mind topic-1.")
    tested = questions(9, "unseen")
    evolve(**options(propose=None, reflector=reflector, test=tested, asynchronous=asynchronous))
    prompts = "".join(prompt for (prompt,) in reflector.calls)
    assert "train question" in prompts
    assert "held-out question" not in prompts and "unseen question" not in prompts


def test_a_batch_proposer_gets_failures_with_their_feedback():
    propose = Counted(lambda rendered, failed: [f"Mind {r.feedback}." for r in failed])
    result = evolve(
        **options(
            reward=lambda task, output: Score(output == "right", quiz.topic(task)),
            propose=None,
            propose_batch=propose,
            proposal_batch=3,
            n_workers=6,
        )
    )
    assert result.final_reward == 1
    assert max(len(failed) for _, failed in propose.calls) == 3


@pytest.mark.parametrize(
    ("limit", "reason"),
    [
        ({"rounds": 2}, "rounds"),
        ({"target_reward": 0.3}, "target_reward"),
        ({"patience": 2}, "patience"),
        ({"max_rollouts": 6}, "max_rollouts"),
        ({"max_calls": 100_000}, "converged"),
    ],
)
def test_the_limit_that_ends_a_run_is_its_stop_reason(limit, reason, asynchronous):
    assert evolve(**options(**limit, asynchronous=asynchronous)).stop_reason == reason


def test_rounds_bound_the_training_tasks_that_either_driver_samples(asynchronous):
    run = Counted(quiz.solve)
    result = evolve(**options(run=run, rounds=2, n_workers=2, asynchronous=asynchronous))
    assert len(result.history) == 2
    assert len({task for _, task in run.calls if task.id.startswith("train")}) == 4


def test_callbacks_follow_the_run():
    rows = []
    result = evolve(**options(rounds=3, on_round=rows.append))
    assert rows == result.history
    assert [row.round for row in rows] == [0, 1, 2]


@pytest.mark.parametrize("value", [math.nan, None, 5, -1, "1"])
def test_a_bad_reward_names_its_task(value):
    def reward(task, output):
        return value if task.id == "held-out-3" else 0.0

    with pytest.raises(ContractError, match="held-out-3"):
        evolve(**options(reward=reward))


def test_a_reward_that_raises_is_not_a_wrong_answer():
    with pytest.raises(ContractError, match=r"ZeroDivisionError.*held-out"):
        evolve(**options(reward=lambda task, output: 1 / 0))


def test_text_in_a_later_split_is_removed_from_training_with_a_count():
    twin = Task("twin", "  TRAIN question 3 on topic-3")
    run = Counted(quiz.solve)
    result = evolve(**options(run=run, test=[twin]))
    assert "train-3" not in {task.id for _, task in run.calls}
    assert any(warning.startswith("1 train") for warning in result.warnings)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"max_call": 5}, "did you mean 'max_calls'"),
        ({"max_calls": 0}, "max_calls must be"),
        ({"max_concurrency": True}, "max_concurrency must be"),
        ({"timeout": math.nan}, "timeout must be"),
        ({"tasks": questions(3) * 2}, "ids must be unique"),
        ({"tasks": ["text"] * 5}, "Task objects"),
        ({"test": []}, "test is empty"),
        ({"held_out_frac": 0.2}, "held_out_frac has no effect"),
        ({"propose": None}, "nothing would propose"),
        ({"propose_batch": print}, "one of propose= and propose_batch="),
        ({"strategy": "append"}, "append-rules"),
        ({"initial_state": {"key": 1}}, "text keys to text values"),
    ],
)
def test_a_wrong_option_is_refused_before_any_call_or_file(change, message, tmp_path):
    run = Counted(quiz.solve)
    with pytest.raises(ConfigError, match=message):
        evolve(**options(run=run, run_dir=tmp_path / "run", **change))
    assert not run.calls and not any(tmp_path.iterdir())


def test_a_scorer_may_refuse_a_task_before_any_call():
    def reward(task, output):
        return 0

    def check(task):
        if task.id == "test-2":
            raise ConfigError("test-2 has no answer")

    reward.check, run = check, Counted(quiz.solve)
    with pytest.raises(ConfigError, match="test-2"):
        evolve(**options(run=run, reward=reward, test=questions(3, "test")))
    assert not run.calls


def test_a_plan_makes_no_call_and_no_file(tmp_path):
    run = Counted(quiz.solve)
    policies = Policies(acceptance="strict")
    planned = plan(**options(run=run, held_out=None, policies=policies, run_dir=tmp_path / "run"))
    assert (len(planned.train), len(planned.held_out)) == (14, 10)
    assert planned.policies["acceptance"]["name"] == "strict"
    assert not run.calls and not any(tmp_path.iterdir())


def test_evaluate_scores_an_artifact_as_it_stands():
    scored = evaluate(questions(60), quiz.reward, run=quiz.solve, initial_state="topic-0 topic-1")
    assert scored.score == pytest.approx(1 / 3)
    assert scored.interval[0] < 1 / 3 < scored.interval[1]
    assert (scored.calls, len(scored.rollouts), scored.unmeasured) == (60, 60, 0)


def test_evaluate_refuses_an_option_of_the_search():
    with pytest.raises(ConfigError, match="no use for rounds"):
        evaluate(questions(6), quiz.reward, run=quiz.solve, rounds=3)


def test_a_reflector_that_nothing_asks_is_reported():
    reflector = Counted(lambda prompt: "Mind topic-1.")
    (warning,) = evolve(**options(reflector=reflector)).warnings
    assert "reflector was never asked" in warning
    assert not reflector.calls
    assert not evolve(**options(propose=None, reflector=reflector, rounds=2)).warnings


def test_an_optimizers_warning_shows_in_the_plan_and_in_the_result():
    class Wary(Aggregator):
        def attach(self, run):
            run.warn("too few tasks for this method")

    given = options(aggregator_factory=Wary)
    assert plan(**given).warnings == evolve(**given).warnings == ["too few tasks for this method"]


def test_idle_workers_wait_for_a_call_that_their_optimizer_started_elsewhere(asynchronous):
    class Patient:
        def __init__(self, *parts):
            self.pending = None

        def attach(self, run):
            self.run = run

        async def work(self, worker):
            self.pending = self.pending or self.run.rollouts(self.run.seed, self.run.train[:1])
            if self.pending.done():
                self.run.stop("heard")

        def ingest(self, card):
            pass

        def step(self):
            return []

    policies = Policies(aggregator=Patient)
    result = evolve(**options(policies=policies, rounds=20, asynchronous=asynchronous))
    assert result.stop_reason == "heard"


def test_progress_is_told_ten_times_a_second_at_most():
    seen = []
    result = evolve(**options(on_progress=seen.append, max_concurrency=1))
    assert len(seen) <= 10 * result.seconds + 1
