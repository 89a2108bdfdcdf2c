"""Merging what survived."""

import pytest

from agentdescent import (
    MERGE_PROMPT,
    AggregatorConfig,
    AppendRules,
    DefaultConflict,
    DefaultFusion,
    KeepContradictions,
    Policies,
    ReflectiveFusion,
    SeatConflictError,
    SingleSlot,
    evolve,
    fuse_diffs,
    install_policy,
    reflective_merge,
)
from agentdescent.testing import make_artifact, make_card, make_verifier
from support import quiz

CURRENT = make_artifact({"k": "the current text", "j": "another"})


def diffs(*ops):
    return [make_card(each).diff for each in ops]


def selected(fusion, *ops):
    """The chosen ops, whether they are a union, the trial, and how many scores it took."""
    verifier = make_verifier()
    verifier.eval_fn = quiz.Counted(verifier.eval_fn)
    install_policy(fusion, verifier, AggregatorConfig())
    diff, candidate, fused = fusion.select(CURRENT, diffs(*ops))
    assert candidate.state == CURRENT.apply(diff).state
    return diff.ops, fused, fusion.trials[-1], len(verifier.eval_fn.calls)


def test_the_last_writer_wins_a_plain_union():
    assert fuse_diffs(diffs({"a": "1", "b": "1"}, {"a": "2"})).ops == {"a": "2", "b": "1"}


def test_the_union_goes_straight_to_the_gate():
    ops, fused, trial, scores = selected(DefaultFusion(), {"a": "1"}, {"b": "2"})
    assert (ops, fused, trial.ranked, scores) == ({"a": "1", "b": "2"}, True, False, 0)


def test_no_union_is_built_of_a_contradiction():
    ops, fused, trial, _ = selected(DefaultFusion(), {"a": "1"}, {"a": "2"})
    assert (ops, fused, trial.reason) == ({"a": "1"}, False, "contradiction")


@pytest.mark.parametrize(
    ("second", "winner", "gain"), [("know login", "fused", 1), ("forget billing", "single", -1)]
)
def test_the_tournament_says_whether_merging_averaged_a_gain_away(second, winner, gain):
    fusion = DefaultFusion(tournament=True)
    _, fused, trial, _ = selected(fusion, {"a": "know billing"}, {"b": second})
    assert (trial.winner, fused) == (winner, winner == "fused")
    assert trial.gain * gain > 0


def test_the_model_is_asked_once_about_the_contested_key_alone_and_nothing_is_ranked():
    model = quiz.Counted(lambda prompt: "merged")
    rivals = {"k": "first", "agreed": "same"}, {"k": "second", "agreed": "same"}, {"k": "third"}
    ops, fused, trial, scores = selected(ReflectiveFusion(model), *rivals)
    assert (ops, fused, scores) == ({"k": "merged", "agreed": "same"}, True, 0)
    assert (trial.ranked, trial.best_single_score) == (False, None)
    ((prompt,),) = model.calls
    assert all(text in prompt for text in ("the current text", "first", "second", "third"))
    assert prompt.startswith(MERGE_PROMPT[:30])


def dead(prompt):
    raise ConnectionError


@pytest.mark.parametrize(
    "fusion",
    [
        pytest.param(ReflectiveFusion(lambda _: "know login"), id="repeats an input"),
        pytest.param(ReflectiveFusion(lambda _: " "), id="empty"),
        pytest.param(ReflectiveFusion(lambda _: "x" * 21, max_chars=20), id="oversized"),
        pytest.param(ReflectiveFusion(lambda p: "" if "left" in p else "new"), id="partial"),
        pytest.param(ReflectiveFusion(dead), id="dead backend"),
        pytest.param(ReflectiveFusion(lambda _: "new", validate=str.isupper), id="invalid"),
    ],
)
def test_a_failed_synthesis_falls_back_to_ranking_the_singles(fusion):
    best = {"k": "know login", "j": "right"}
    ops, fused, trial, _ = selected(fusion, {"k": "nothing", "j": "left"}, best)
    assert (ops, fused, trial.reason, trial.ranked) == (best, False, "synthesis-failed", True)


def test_a_single_diff_is_not_merged_with_itself():
    ops, fused, trial, _ = selected(ReflectiveFusion(dead), {"k": "alone"})
    assert (ops, fused, trial.reason) == ({"k": "alone"}, False, "single-candidate")


def test_reflective_fusion_comes_with_a_conflict_policy_that_keeps_contradictions():
    pair = reflective_merge(str)
    assert isinstance(pair["fusion"], ReflectiveFusion)
    assert isinstance(pair["conflict"], KeepContradictions)
    with pytest.raises(SeatConflictError, match=r"ReflectiveFusion.*DefaultConflict"):
        Policies(fusion=ReflectiveFusion(str), conflict=DefaultConflict())


def one_key_run(merged, strategy, **options):
    def rewrite(rendered, task, output, reward):
        return f"{rendered} {quiz.topic(task)}"

    policies = Policies(**reflective_merge(lambda prompt: merged))
    given = quiz.options(propose=rewrite, strategy=strategy, rounds=1, **options)
    return evolve(**given, policies=policies)


def test_a_merged_value_passes_the_strategys_validator_and_failures_are_counted_apart():
    result = one_key_run("topic-0 topic-1 topic-2", SingleSlot("Answer {input}."))
    stats = result.fusion_stats()
    assert "{input}" in result.rendered
    assert (stats["synthesis_failed"], stats["contradiction"]) == (1, 0)


def test_a_union_that_regresses_is_still_refused_by_the_gate():
    result = one_key_run("none of them", SingleSlot("topic-5"))
    assert result.rendered == "topic-5" and result.outcomes() == {"below-threshold": 1}


@pytest.mark.parametrize("kind", ["code", "json"])
def test_code_or_json_with_no_validator_is_refused_before_any_call(kind):
    solver = quiz.Counted(quiz.solve)
    with pytest.raises(SeatConflictError, match="validate"):
        one_key_run("x", type("Unchecked", (AppendRules,), {"kind": kind})(), run=solver)
    assert not solver.calls
