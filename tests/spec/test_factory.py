"""Replacing the optimizer, and population search on a ledger with one head."""

from types import SimpleNamespace

import pytest

import agentdescent
from agentdescent import (
    MCTS,
    Aggregator,
    Archive,
    Beam,
    Candidate,
    ContractError,
    Ledger,
    MergeReport,
    MultiHeadUnsupported,
    ParetoFrontier,
    Policies,
    PopulationAggregator,
    SeatConflictError,
    SingleHead,
    evolve,
    population_factory,
    resolve,
)
from agentdescent.testing import make_selection_context
from support import quiz


class TakeAll:
    def __init__(self, ledger, verifier, audit, config, staleness_policy):
        self.ledger, self.cards = ledger, []

    def ingest(self, card):
        self.cards.append(card)

    def step(self):
        reports = []
        while self.cards:
            head = self.ledger.snapshot(Ledger.DEV).get("artifact")
            child = head.apply(self.cards.pop().diff)
            _, version = self.ledger.commit(child, self.ledger.head_version(), Ledger.DEV, "mine")
            reports.append(MergeReport(head.id, committed_version=version, category="mine"))
        return reports


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_factory_needs_only_ingest_and_step(asynchronous):
    result = evolve(**quiz.options(), aggregator_factory=TakeAll, asynchronous=asynchronous)
    assert result.final_reward == 1 and set(result.outcomes()) == {"mine"}


def test_finalize_is_called_once_and_step_must_return_reports():
    ends = []
    finishing = type("Finishing", (TakeAll,), {"finalize": lambda self: ends.append(1)})
    evolve(**quiz.options(), aggregator_factory=finishing)
    assert ends == [1]
    with pytest.raises(ContractError, match="MergeReport"):
        evolve(**quiz.options(), aggregator_factory=type("Mute", (TakeAll,), {"step": print}))


@pytest.mark.parametrize("seat", ["conflict", "fusion", "acceptance", "promotion"])
def test_a_bundled_policy_that_would_not_reach_the_factory_is_refused(seat):
    with pytest.raises(SeatConflictError, match=f"TakeAll would ignore {seat}"):
        evolve(**quiz.options(), aggregator_factory=TakeAll, policies=Policies(**{seat: "default"}))


def test_selection_and_a_factory_are_refused_together_by_both_names():
    with pytest.raises(SeatConflictError, match=r"selection='beam'.*aggregator_factory=TakeAll"):
        evolve(**quiz.options(), aggregator_factory=TakeAll, policies=Policies(selection="beam"))


def test_require_supported_lists_what_is_outside():
    with pytest.raises(NotImplementedError, match="here does not support: fusion"):
        Policies(fusion="default", acceptance="strict").require_supported({"acceptance"}, "here")


def test_population_factory_carries_its_own_policies():
    refuse = SimpleNamespace(accept=lambda ctx: agentdescent.AcceptDecision(False, "never"))
    factory = population_factory(Beam(), "artifact", acceptance=refuse)
    assert set(evolve(**quiz.options(), aggregator_factory=factory).outcomes()) == {"never"}
    assert issubclass(PopulationAggregator, Aggregator)


class Choosing:
    def __init__(self, choose):
        self.choose, self.archives = choose, []

    def select(self, ctx, n):
        self.archives.append(list(ctx.candidates))
        return [self.choose(ctx)]


@pytest.mark.parametrize("asynchronous", [False, True])
def test_selection_restores_an_earlier_state_exactly_and_the_best_lands(asynchronous):
    selection = Choosing(lambda ctx: ctx.candidates[0])
    seed = {"seed": "Mind topic-0."}
    given = quiz.options(initial_state=seed, rounds=5, asynchronous=asynchronous)
    result = evolve(**given, policies=Policies(selection=selection))
    state, restored = {}, []
    for version in sorted(result.ledger_log, key=lambda version: version.version):
        if version.branch == Ledger.DEV:
            state = {key: text for key, text in (state | version.ops).items() if text is not None}
            restored += [state] * version.message.startswith("population-select")
    assert restored and all(state == seed for state in restored)
    archive = selection.archives[-1]
    assert len({frozenset(entry.state) for entry in archive}) == len(archive)
    assert result.final_reward == max(entry.score for entry in archive) > result.seed_reward


def test_a_starting_point_outside_the_archive_is_refused():
    stranger = Choosing(lambda ctx: Candidate("artifact", 99, {"made": "up"}))
    with pytest.raises(MultiHeadUnsupported):
        evolve(**quiz.options(), policies=Policies(selection=stranger))


# Means 0.25, 0.75, 0.5 and 0.25. The second dominates the first, and the third the fourth.
ROWS = [[1, 0, 0, 0], [1, 1, 1, 0], [0, 0, 1, 1], [0, 0, 0, 1]]


def picks(policy, n, selected=(0, 0, 0, 0), **fields):
    ctx = make_selection_context(ROWS, **fields)
    for candidate, times in zip(ctx.candidates, selected, strict=True):
        candidate.selected = times
    return [candidate.version for candidate in policy.select(ctx, n)]


def test_each_rule_makes_its_picks_on_a_scripted_archive():
    assert picks(SingleHead(), 2) == [4, 4]
    assert picks(Beam(2), 3) == [2, 3, 2] and picks(Beam(2), 1, round=1) == [3]
    assert picks(ParetoFrontier(), 3) == [2, 3, 2]
    assert picks(ParetoFrontier("topk_aggregate", k=3), 3) == [2, 3, 1]
    assert picks(Archive("best"), 2) == [2, 2]
    assert picks(MCTS(), 4, selected=(1, 9, 1, 0)) == [4, 3, 1, 2]
    assert picks(MCTS(exploration=0), 1, selected=(1, 9, 1, 1)) == [2]


@pytest.mark.parametrize(
    ("policy", "weights"),
    [
        (ParetoFrontier("win_frequency"), [0, 3, 2, 0]),
        (Archive("uniform"), [1, 1, 1, 1]),
        (Archive("performance", 0.25), [2.718, 20.09, 7.389, 2.718]),
        (Archive("novelty", 0.25), [2.718, 20.09 / 10, 7.389, 2.718]),
        (Archive("sigmoid_novelty"), [0.0759, 0.9241 / 10, 0.5, 0.0759]),
    ],
)
def test_each_random_rule_draws_in_proportion(policy, weights):
    drawn = picks(policy, 4000, selected=(0, 9, 0, 0))
    shares = [drawn.count(version) / 4000 for version in (1, 2, 3, 4)]
    assert shares == pytest.approx([weight / sum(weights) for weight in weights], abs=0.025)


@pytest.mark.parametrize(
    ("name", "exported"),
    {
        "gepa": "ParetoAggregator",
        "dgm": "DGMArchiveAggregator",
        "adas": "MetaSearchAggregator",
        "evoskill": "TopKFrontierAggregator",
        "skillopt": "StrictGateAggregator",
        "promptbreeder": "PromptBreederPopulation",
    }.items(),
)
def test_each_ports_class_is_a_factory(name, exported):
    by_class = evolve(**quiz.options(rounds=9), aggregator_factory=getattr(agentdescent, exported))
    by_name = evolve(**quiz.options(rounds=9), policies=Policies(aggregator=name))
    assert by_class.state == by_name.state and by_name.final_reward > 0


def test_the_difficulty_sampler_tries_all_and_then_favours_the_uncertain():
    sampler, picked = resolve("sampler", "difficulty"), []
    for turn in range(30):
        picked.append(key := sampler.pick(["easy", "hard", "even"], turn))
        sampler.record(key, {"easy": 1, "hard": 0, "even": picked.count("even") % 2}[key])
    assert picked[:3] == ["easy", "hard", "even"] and picked.count("even") > 20
