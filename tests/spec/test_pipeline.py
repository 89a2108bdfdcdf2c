"""The stages of the shipped aggregator, driven by hand."""

import pytest

from agentdescent import (
    AdaptiveTrustRegion,
    Aggregator,
    AggregatorConfig,
    Audit,
    GroupAdvantage,
    Ledger,
    TrustRegion,
)
from agentdescent.testing import make_artifact, make_card, make_tasks, make_verifier


def pipeline(staleness="guarded", radius=0.2, acceptance=None, **config):
    ledger, artifact = Ledger(), make_artifact()
    artifact.blast_radius = radius
    ledger.register(artifact)
    config = AggregatorConfig(**{"batch_trigger": 1, **config})
    return Aggregator(ledger, make_verifier(), Audit(), config, staleness, acceptance=acceptance)


def step(aggregator, *cards):
    for card in cards:
        aggregator.ingest(card)
    return aggregator.step()


def state(aggregator, branch=Ledger.DEV):
    return dict(aggregator.ledger.snapshot(branch).get("artifact").state)


def test_cards_are_deduplicated_settled_fused_and_committed():
    aggregator = pipeline()
    edits = [{"a": "nothing"}, {"a": "know login"}, {"b": "know billing"}, {"b": "know billing"}]
    (report,) = step(aggregator, *map(make_card, edits))
    assert (report.considered, report.survived_staleness, report.conflicts_dropped) == (4, 3, 1)
    assert (report.category, report.fused, report.committed_version) == ("committed", True, 2)
    assert state(aggregator) == {"a": "know login", "b": "know billing"}


def test_cards_wait_for_a_batch_but_not_for_ever():
    aggregator = pipeline(batch_trigger=4, max_wait_rounds=2)
    assert step(aggregator, make_card({"a": "know login"})) == []
    assert [report.category for _ in range(2) for report in aggregator.step()] == ["committed"]


@pytest.mark.parametrize(
    ("policy", "age", "text", "stale"),
    [
        ("guarded", 1, "know refunds", False),
        ("guarded", 2, "know refunds", True),
        ("reflective", 2, "know refunds", False),
        ("reflective", 2, "forget billing", True),
        ("full", 2, "forget billing", False),
    ],
)
def test_each_staleness_policy(policy, age, text, stale):
    aggregator = pipeline(policy)
    step(aggregator, make_card({"a": "know billing"}))
    step(aggregator, make_card({"b": "know login"}, 2))
    (report,) = step(aggregator, make_card({"c": text}, 3 - age, trajectory_refs=make_tasks(4)))
    assert (report.category == "all-stale") == stale


def test_a_quiet_head_is_promoted():
    aggregator = pipeline(promote_after_k=2)
    step(aggregator, make_card({"a": "know login"}))
    step(aggregator)
    assert state(aggregator, Ledger.STABLE) == {}
    step(aggregator)
    assert state(aggregator, Ledger.STABLE) == {"a": "know login"}


@pytest.mark.parametrize(("radius", "category"), [(0.2, "committed"), (0.5, "oracle-rejected")])
def test_the_audit_overrules_a_gate_on_a_wide_blast_radius(radius, category):
    (report,) = step(pipeline(radius=radius, acceptance="accept-any"), make_card({"a": "idle"}))
    assert report.category == category


def test_an_adaptive_region_widens_on_commits_and_tightens_on_a_veto():
    region = AdaptiveTrustRegion(window=2)
    for category in ("committed", "below-threshold", "committed", "oracle-rejected"):
        region.observe(category)
    assert region.history == [TrustRegion(6, 32000), TrustRegion(8, 40000), TrustRegion(4, 20000)]


def test_an_advantage_needs_a_group_that_varies():
    group = GroupAdvantage()
    assert [group.observe("g", reward) for reward in (0, 0, 1, 1)] == [None, None, None, 1]
    assert [group.observe("flat", 1) for _ in range(5)] == [None] * 5
