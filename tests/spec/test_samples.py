"""The specification's code samples, with their imports as written."""

from types import SimpleNamespace

import pytest

from agentdescent import SingleSlot
from support import quiz

tasks, reward = quiz.questions(40), quiz.reward
agent = SimpleNamespace(solve=quiz.solve, propose=quiz.propose)


def test_advantage_wraps_the_shipped_gate():
    from agentdescent import Policies, evolve
    from agentdescent.advantage import AdvantageAcceptance

    result = evolve(tasks, reward, agent=agent, policies=Policies(acceptance=AdvantageAcceptance()))
    assert result.final_reward == 1
    assert result.policies["acceptance"]["inner"]["name"].endswith("DefaultAcceptance")


def test_a_guard_protects_what_the_target_does_not_measure():
    from agentdescent import CapabilityGuard, CapabilitySuite, Policies, evolve
    from agentdescent.defaults import DefaultAcceptance

    tool_tasks, json_tasks = quiz.questions(4, "tool"), quiz.questions(4, "json")
    policies = Policies(
        acceptance=CapabilityGuard(
            [
                CapabilitySuite("tool-use", tool_tasks, floor=0.85),
                CapabilitySuite("json", json_tasks, tolerance=0.01),
            ],
            inner=DefaultAcceptance(),
        )
    )

    def solve(rendered, task):
        if task.id.startswith(("tool", "json")):
            return "wrong" if "topic-5" in rendered and "json" in task.id else "right"
        return quiz.solve(rendered, task)

    result = evolve(tasks, reward, run=solve, propose=quiz.propose, n_workers=1, policies=policies)
    assert result.final_reward > 0 and "topic-5" not in result.rendered
    assert result.outcomes()["capability-regression"]


def extend(rendered, task, output, reward):
    return f"{rendered} {quiz.topic(task)}"


def test_reflective_merge_keeps_every_workers_change_to_one_key():
    from agentdescent import Policies, evolve
    from agentdescent.fusion import reflective_merge

    def completion(prompt):
        return " ".join(f"topic-{n}" for n in range(quiz.TOPICS) if f"topic-{n}" in prompt) + "."

    result = evolve(
        tasks,
        reward,
        agent=SimpleNamespace(solve=quiz.solve, propose=extend),
        n_workers=4,
        policies=Policies(**reflective_merge(completion)),
        strategy=SingleSlot("Topics:"),
        rounds=1,
    )
    stats = result.fusion_stats()
    assert result.rendered.count("topic-") > 1
    assert (stats["unranked"], stats["contested"], stats["win_rate"]) == (1, 0, None)


def test_one_key_is_never_contested_under_the_default_policies():
    from agentdescent import evolve

    result = evolve(tasks, reward, run=quiz.solve, propose=extend, strategy=SingleSlot(), rounds=1)
    assert result.rendered.count("topic-") == 1
    assert result.fusion_stats()["contested"] == 0


@pytest.mark.parametrize(
    ("module", "names"),
    {
        "aggregator": "Aggregator AggregatorConfig AggregatorProtocol MergeReport install_policy "
        "fuse_diffs",
        "advantage": "AdvantageAcceptance AdvantageConflict StableDistanceAcceptance TrustRegion "
        "AdaptiveTrustRegion GroupAdvantage",
        "capability_guard": "CapabilityGuard CapabilitySuite CapabilityReport",
        "defaults": "DefaultAcceptance DefaultConflict DefaultFusion DefaultPromotion "
        "PolicyUnboundError",
        "evolution": "Task evolve",
        "evolvable": "Diff EvidenceCard Evolvable ContractError",
        "fusion": "ReflectiveFusion KeepContradictions reflective_merge MERGE_PROMPT",
        "policies": "Policies MergeContext AcceptDecision FusionTrial",
        "population": "PopulationAggregator population_factory",
        "sampling": "RoundRobin DifficultyWeighted",
        "selection": "SingleHead Beam ParetoFrontier Archive MCTS Candidate SelectionContext",
        "staleness": "FullStaleness GuardedStaleness ReflectiveStaleness StaleAction",
        "strategies": "AppendRules KeyedRules SingleSlot rule_id",
    }.items(),
)
def test_each_name_is_in_its_module_and_at_the_top(module, names):
    top = __import__(f"agentdescent.{module}")
    for name in names.split():
        assert getattr(getattr(top, module), name) is getattr(top, name)
