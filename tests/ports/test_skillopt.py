import json

from agentdescent import StrictGateAggregator
from agentdescent_skillopt import apply_edit, edit_budget
from support.ports import Watched, admit, by_hand


def test_the_schedule_reproduces_the_originals_values(vectors):
    for case in vectors["skillopt_lr"]:
        given, expected = case["input"], case["expected"]["budgets"]
        options = given["total_steps"], given["mode"], given["max_lr"], given["min_lr"]
        assert [edit_budget(k, *options) for k in range(1, len(expected) + 1)] == expected


def test_edits_reproduce_the_originals_values(vectors):
    for case in vectors["skillopt_edit"]:
        assert apply_edit(**case["input"]) == case["expected"]["document"], case["name"]


def test_the_first_step_is_already_one_step_down_the_schedule():
    assert edit_budget(1, 6, "linear", 8, 2) == 7


def test_gated_scores_strictly_increase():
    port = by_hand(StrictGateAggregator, [0.5])
    assert [admit(port, [score]) for score in (0.5, 0.6, 0.55, 0.6)] == [False, True, False, False]


def appending(*contents):
    return json.dumps({"edits": [{"op": "append", "content": text} for text in contents]})


def test_failures_are_shown_in_groups_and_no_more_edits_apply_than_the_budget():
    def eager(prompt):
        return appending(*(f"Mind topic-{n}." for n in range(6)))

    run = Watched(StrictGateAggregator, {"schedule": "constant", "max_lr": 2}, eager, rounds=1)
    assert [prompt.count("</task") for prompt in run.asked("failed these")] == [8, 8, 8]
    assert run.result.rendered.count("Mind") == 2


def test_a_rejected_edit_stays_in_the_prompts_past_an_acceptance_until_the_epoch_ends():
    script = iter(["Useless.", "Mind topic-0.", "Idle.", "Again."])
    options = {"batch_size": 8, "guidance": False, "notes": False}

    def reflector(prompt):
        return appending(next(script)) if "failed these" in prompt else appending()

    run = Watched(StrictGateAggregator, options, reflector, rounds=4)
    shown = ["Useless." in prompt for prompt in run.asked("failed these")]
    assert shown == [False, True, True, False]


def test_guidance_is_written_from_the_second_epoch():
    def reflector(prompt):
        return "Mind topic-1." if "guidance alone" in prompt else appending()

    assert not Watched(StrictGateAggregator, None, reflector, rounds=1).asked("guidance alone")
    run = Watched(StrictGateAggregator, None, reflector, rounds=2)
    assert run.result.state["guidance"] == "Mind topic-1." and run.asked("notes alone")
