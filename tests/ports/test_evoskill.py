import random

from agentdescent import TopKFrontierAggregator
from agentdescent.testing import make_artifact
from support.ports import Watched, admit, by_hand, reflect


def means(port):
    return [member.mean for member in port.frontier]


def test_the_frontier_holds_three_and_admits_against_its_worst_member():
    port = by_hand(TopKFrontierAggregator, [0.5])
    assert admit(port, [0.1]) and admit(port, [0.2])
    assert not admit(port, [0.1])
    assert admit(port, [0.15]) and means(port) == [0.5, 0.2, 0.15]


def test_among_equals_the_newest_is_the_parent_and_the_oldest_leaves():
    port = by_hand(TopKFrontierAggregator, [0.5])
    assert admit(port, [0.5]) and admit(port, [0.5]) and port.parent().index == 2
    assert admit(port, [0.6]) and [member.index for member in port.frontier] == [1, 2, 3]


def test_the_best_score_never_falls():
    port, rng = by_hand(TopKFrontierAggregator, [0.0]), random.Random(0)
    for _ in range(100):
        best = max(means(port))
        admit(port, [rng.random()])
        assert max(means(port)) >= best and len(port.frontier) <= 3


def test_a_parent_switch_drops_the_previous_heads_skills():
    port = by_hand(TopKFrontierAggregator, [0.1])
    for skill, score in ("first", 0.2), ("second", 0.3):
        port.admit(port.pool[0], make_artifact({skill: "text"}), [score])
        port.choose_parent()
    assert dict(port.ledger.snapshot().get("artifact").state) == {"second": "text"}


def test_discards_reach_the_next_prompt_and_five_in_a_row_end_the_search():
    def useless(prompt):
        return "Nothing." if prompt.startswith("Write the skill") else reflect(prompt)

    run = Watched(TopKFrontierAggregator, {"iterations": 30}, useless)
    last = run.asked('"action"')[-1]
    assert (last.count("- kept"), last.count("- discarded")) == (2, 4)
    assert run.result.stop_reason == "patience"


def test_an_unusable_reply_is_asked_again_with_fewer_failures():
    run = Watched(TopKFrontierAggregator, None, lambda _: "No.", rounds=1)
    assert [prompt.count("</task") for prompt in run.prompts] == [6, 3, 2, 1]
    assert run.result.problems["not-json"].count == 4
