"""Each aggregator check passes a sound aggregator, and fails one written to break it."""

import random
import threading
from types import SimpleNamespace

import pytest

from agentdescent import (
    ConfigError,
    MergePreview,
    MergeReport,
    SearchEnded,
    fuse_diffs,
    install_policy,
    resolve,
)
from agentdescent.testing import ConformanceError, check_policy, checks_for


class Greedy:
    """Commits the union of its cards if that raises the held-out score."""

    def __init__(self, ledger, verifier, audit, config, staleness_policy):
        self.ledger, self.verifier = ledger, verifier
        self.cards, self.lock = [], threading.Lock()

    def ingest(self, card):
        with self.lock:
            self.cards = [*self.cards, card]

    def step(self):
        with self.lock:
            cards, self.cards = self.cards, []
        if not cards:
            return []
        head = self.ledger.snapshot().get("artifact")
        candidate = head.apply(fuse_diffs(card.diff for card in cards))
        report = MergeReport(head.id, considered=len(cards), category="refused")
        if self.prefers(candidate, head):
            _, report.committed_version = self.ledger.commit(candidate, {head.id: head.version})
            report.category = "committed"
        return [report]

    def prefers(self, candidate, head):
        return self.verifier.eval_counts(candidate) > self.verifier.eval_counts(head)


class ReturnsNothing(Greedy):
    def step(self):
        super().step()


class Timid(Greedy):
    def prefers(self, candidate, head):
        return False


class Credulous(Greedy):
    def prefers(self, candidate, head):
        return True


class IgnoresItsGate(Greedy):
    seats = frozenset({"acceptance"})

    def __init__(self, *parts, acceptance=None):
        super().__init__(*parts)


class Peeks(Greedy):
    def attach(self, run):
        self.run = run

    def step(self):
        self.run.ask(f"How would you answer {self.run.held_out[0].prompt}?").result()
        return super().step()


class Gambles(Greedy):
    def prefers(self, candidate, head):
        return random.random() < 0.5


class Scribbles(Greedy):
    def ingest(self, card):
        card.advantage = 1.0
        super().ingest(card)


class Unlocked(Greedy):
    def ingest(self, card):
        self.cards = [*self.cards, card]


class Climber:
    """An optimizer with a worker and a prompt of its own, which lands its best at the end."""

    seats = frozenset({"acceptance"})
    workers = 1

    def __init__(self, ledger, verifier, audit, config, staleness_policy, acceptance=None):
        self.gate = install_policy(acceptance or resolve("acceptance", "strict"), verifier, config)

    def attach(self, run):
        self.run, self.best = run, run.seed

    async def work(self, worker):
        rollouts = await self.run.rollouts(self.best, self.sample())
        if failures := [rollout for rollout in rollouts if not rollout.reward]:
            question = f"{self.best.render()}\nAdvise on: {failures[0].task.prompt}"
            if (advice := self.read(await self.run.ask(question))) and (
                diff := self.run.edit(self.best, advice)
            ):
                await self.consider(self.best.apply(diff))

    def sample(self):
        return self.run.rng.sample(self.run.train, 4)

    def read(self, reply):
        return reply

    async def consider(self, child):
        if sum(await self.run.scores(child)) >= sum(await self.run.scores(self.best)):
            self.best = child

    def ingest(self, card):
        pass

    def step(self):
        return []

    def finalize(self):
        self.run.land(self.gate, [self.best])


class WantsTags(Climber):
    needs_reflector = True

    def read(self, reply):
        return (reply or "").partition("<rule>")[2]


class TrainsOnHeldOut(Climber):
    def sample(self):
        return self.run.held_out


class LandsUngated(Climber):
    def finalize(self):
        self.run.commit(self.best, "no gate was asked")


class Pools(Climber):
    pools_tasks = True

    def finalize(self):
        if self.run.pooled:
            self.run.commit(self.best, "no gate is needed")
        else:
            super().finalize()


class TrustsAPool(Pools):
    async def consider(self, child):
        if self.run.pooled:
            self.best = child
        else:
            await super().consider(child)


class ForgetsToCommitInAPool(Pools):
    def finalize(self):
        if not self.run.pooled:
            super().finalize()


class NeedsABarrier(Climber):
    async def work(self, worker):
        if not self.run.asynchronous:
            await super().work(worker)


class SpendsAtTheEnd(Climber):
    def finalize(self):
        self.run.rollouts(self.best, self.run.held_out, sample=1).result()
        self.run.rollouts(self.best, self.run.held_out, sample=2).result()
        super().finalize()


class TrustsTheReply(Climber):
    def read(self, reply):
        return reply.strip()


class PanicsWhenUnmeasured(Climber):
    async def consider(self, child):
        try:
            await super().consider(child)
        except Exception as error:
            raise RuntimeError("evaluation failed") from error


class OwnDice(Climber):
    def sample(self):
        return random.sample(self.run.train, 4)


class MustCallToAttach(Climber):
    def attach(self, run):
        super().attach(run)
        try:
            run.scores(run.seed).result()
        except SearchEnded:
            raise RuntimeError("the seed has no score") from None


class WorksWithoutAwait(Climber):
    def work(self, worker):
        pass


class Unstaffed(Climber):
    def attach(self, run):
        super().attach(run)
        self.workers = 0


class NeverStops(Climber):
    own_limit = True

    async def work(self, worker):
        await self.run.ask("Is there anything else?")


class FinalizesLater(Greedy):
    async def finalize(self):
        pass


class Previews(Greedy):
    def preview(self, head, cards):
        return MergePreview(head.apply(fuse_diffs(card.diff for card in cards)))


class PreviewsAnArtifact(Previews):
    def preview(self, head, cards):
        return super().preview(head, cards).candidate


class MeasuresItsPreview(Previews):
    def preview(self, head, cards):
        self.verifier.eval_counts(super().preview(head, cards).candidate)


class DrainsInItsPreview(Greedy):
    def preview(self, head, cards):
        self.cards.clear()


def greedy_with(**members):
    return type("Broken", (Greedy,), members)


BROKEN = [
    ("attaches_in_a_plan", MustCallToAttach, "it raised RuntimeError"),
    ("work_can_be_awaited", WorksWithoutAwait, "it returned None"),
    ("has_at_least_one_worker", Unstaffed, "it is 0"),
    ("ends_its_own_search", NeverStops, "it was still going"),
    ("finalizes_when_called", FinalizesLater, "finalize.. is a coroutine"),
    ("previews_without_side_effects", PreviewsAnArtifact, "it returned Artifact"),
    ("previews_without_side_effects", MeasuresItsPreview, "it ran 16 tasks"),
    ("previews_without_side_effects", DrainsInItsPreview, "with previews it decided"),
    (
        "reports_its_fusion_trials",
        greedy_with(fusion=SimpleNamespace(trials=["won"])),
        ".*(won|str)",
    ),
    ("takes_a_keyword_for_each_seat", greedy_with(seats={"fusion"}), "it has no parameter fusion"),
    ("takes_a_keyword_for_each_seat", greedy_with(seats="fusion"), "it is the text"),
    ("offers_a_usable_strategy", greedy_with(default_strategy=list), r"it returned \[\]"),
    (
        "declares_its_need_of_a_reflector",
        greedy_with(needs_reflector=property(lambda self: False)),
        "the factory has <property",
    ),
    ("searches_a_pool_with_no_gate", TrustsAPool, "it went from"),
    ("searches_a_pool_with_no_gate", ForgetsToCommitInAPool, "it ended with"),
    ("completes_a_run", ReturnsNothing, "it raised ContractError"),
    ("takes_an_easy_gain", Timid, "it ended with"),
    ("takes_it_without_a_barrier", NeedsABarrier, "it ended with"),
    ("keeps_its_gain_when_the_budget_ends", SpendsAtTheEnd, "it ended with"),
    ("never_ends_below_the_seed", Credulous, "it went from 0.25 to 0"),
    ("obeys_the_gate_it_asks_for", IgnoresItsGate, "it ended with"),
    ("obeys_the_gate_it_asks_for", LandsUngated, "it ended with"),
    ("hides_held_out_text", Peeks, "it was asked"),
    ("hides_held_out_text", TrainsOnHeldOut, "it was asked"),
    ("outlasts_useless_replies", TrustsTheReply, "it raised AttributeError"),
    ("outlasts_failed_calls", PanicsWhenUnmeasured, "it raised RuntimeError"),
    ("same_seed_same_decision", Gambles, "one gave"),
    ("same_seed_same_decision", OwnDice, "one gave"),
    ("resumes_by_replay", OwnDice, "after .* no longer replays"),
    ("leaves_its_input_unchanged", Scribbles, ".*became .*advantage=1.0"),
    ("ingest_is_safe_under_threads", Unlocked, "its reports count"),
]


def check_named(name, **options):
    return next(check for check in checks_for("aggregator", **options) if check.name == name)


@pytest.mark.parametrize(("name", "factory", "seen"), BROKEN)
def test_a_check_fails_the_aggregator_written_to_break_it(name, factory, seen):
    with pytest.raises(ConformanceError, match=f"^{name}: .* But {seen}"):
        check_named(name)(factory)


def test_every_check_is_seen_to_fail():
    assert {check.name for check in checks_for("aggregator")} == {row[0] for row in BROKEN}


@pytest.mark.parametrize(
    ("factory", "idle"),
    [
        (
            Previews,
            {
                "obeys_the_gate_it_asks_for",
                "attaches_in_a_plan",
                "work_can_be_awaited",
                "has_at_least_one_worker",
                "finalizes_when_called",
                "takes_a_keyword_for_each_seat",
                "searches_a_pool_with_no_gate",
            },
        ),
        (Pools, {"ingest_is_safe_under_threads", "previews_without_side_effects"}),
    ],
)
def test_a_sound_aggregator_passes_and_a_check_says_if_it_applied(factory, idle):
    neither = {
        "ends_its_own_search",
        "reports_its_fusion_trials",
        "offers_a_usable_strategy",
        "declares_its_need_of_a_reflector",
    }
    assert {c.name for c in checks_for("aggregator") if not c(factory)} == idle | neither


def test_a_reply_lets_the_checks_through_an_aggregators_own_prompts():
    assert not check_named("takes_an_easy_gain")(WantsTags)
    assert check_named("takes_an_easy_gain", reply=lambda _, advice: f"<rule>{advice}")(WantsTags)
    with pytest.raises(ConformanceError, match="takes_an_easy_gain"):
        check_policy("aggregator", WantsTags, reply=lambda _, advice: advice)


def test_options_that_would_be_ignored_are_refused():
    with pytest.raises(ConfigError, match="set reflector themselves"):
        checks_for("aggregator", reflector=str)
    with pytest.raises(ConfigError, match="remove rounds"):
        checks_for("acceptance", rounds=2)
