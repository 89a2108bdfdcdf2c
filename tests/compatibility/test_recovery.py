"""What an optimizer is told of a run of format 1 that no longer replays."""

import json
import tarfile
from pathlib import Path

import pytest

from agentdescent import Task, evolve, list_plugins, open_run, read_evidence
from agentdescent_credit import CreditAggregator
from compatibility import noisy, workloads

RELEASE = Path(__file__).parent / "releases" / "0.1.0"


@pytest.fixture
def stored(tmp_path):
    for name in ("runs", "noisy_runs"):
        with tarfile.open(RELEASE / f"{name}.tar.xz") as archive:
            archive.extractall(tmp_path, filter="data")
    return tmp_path


class Restarted(BaseException):
    pass


@pytest.fixture
def restart(monkeypatch):
    """Continues a run under an optimizer that cannot replay it, and gives what `read` returns."""

    def continued(given, run_dir, optimizer=CreditAggregator, read=lambda run: None):
        def attach(self, run):
            if not (evidence := run.evidence()).rollouts:
                run.rollouts(run.seed, [Task("new", "a call that was never made")]).result()
            raise Restarted(run.seed, evidence, read(run))

        monkeypatch.setattr(optimizer, "attach", attach)
        with pytest.raises(Restarted) as stop:
            evolve(**given, run_dir=run_dir)
        return stop.value.args

    return continued


def no_call(*call):
    raise AssertionError(f"a call was paid for: {call}")


@pytest.mark.parametrize(("kind", "driver"), noisy.KINDS)
@pytest.mark.slow
def test_most_of_a_long_noisy_run_is_recovered_and_nothing_is_wrong(stored, restart, kind, driver):
    folder = stored / f"{kind}-{driver}"
    paid = open_run(folder / "run").result.usage["solver"].calls
    seed, evidence, _ = restart(noisy.keywords(kind, driver, no_call), folder / "run")
    assert len(evidence.rollouts) > 0.85 * paid
    solve = noisy.Models(lambda *_: None).solve
    for rollout in evidence.rollouts:
        artifact = seed.with_state(evidence.artifacts[rollout.artifact].state)
        assert artifact.fingerprint == rollout.artifact
        assert solve(artifact.render(), rollout.task) == rollout.reward

    advice = json.loads((folder / "advice.json").read_text(encoding="utf-8"))
    asked_about = {lesson: ids for ids, lessons in advice for lesson in lessons}
    proposals = [proposal for proposal in evidence.proposals if proposal.artifact]
    assert len(proposals) > 0.85 * len(advice)
    for proposal in proposals:
        assert proposal.artifact in evidence.artifacts and len(proposal.edits) == len(
            proposal.tasks
        )
        for place, (ops, tasks) in enumerate(
            zip(proposal.edits, proposal.written_for, strict=True)
        ):
            (lesson,) = ops.values()
            ids = asked_about[lesson.strip()]
            assert [task.id for task in tasks] == ([ids[place]] if kind == "batch" else ids)


@pytest.mark.parametrize("driver", workloads.DRIVERS)
@pytest.mark.parametrize("name", ["credit", "gepa"])
def test_all_of_a_short_run_is_recovered(stored, restart, name, driver):
    folder = stored / f"{name}-{driver}-killed"
    calls = json.loads((folder / "calls.json").read_text(encoding="utf-8"))
    optimizer = next(plugin for plugin in list_plugins("aggregator") if plugin.name == name).load()
    given = workloads.keywords(name, driver, no_call)
    seed, evidence, _ = restart(given, folder / "run", optimizer)
    texts = {key: seed.with_state(a.state).render() for key, a in evidence.artifacts.items()}
    listed = {("solver", texts[r.artifact], r.task.id) for r in evidence.rollouts}
    assert listed >= {tuple(call) for call in calls if call[0] == "solver"}
    assert len(evidence.proposals) == calls.count(["reflector"])
    # The prompt of a port is its own, so what it showed cannot be checked, and is not guessed.
    for proposal in evidence.proposals:
        assert proposal.edits and bool(proposal.tasks) == bool(proposal.artifact) == (
            name != "gepa"
        )
    assert len(read_evidence(folder / "run").rollouts) == len(evidence.rollouts)


def test_a_run_that_replays_still_knows_its_artifacts_parents(stored):
    run = stored / "gepa-rounds-killed" / "run"
    result = evolve(**workloads.keywords("gepa", "rounds", lambda *_: None), run_dir=run)
    assert not any("no longer replays" in warning for warning in result.warnings)
    evidence = read_evidence(run)
    assert [a.state for a in evidence.artifacts.values() if not a.parent] == [result.seed_state]
    assert all(proposal.tasks for proposal in evidence.proposals)


def test_a_search_that_runs_out_of_guesses_keeps_what_it_found(stored, restart, monkeypatch):
    monkeypatch.setattr("agentdescent._engine.recovery._MOST_GUESSES", 2000)
    given = noisy.keywords("batch", "rounds", no_call)
    _, evidence, _ = restart(given, stored / "batch-rounds" / "run")
    assert evidence.proposals and 20 < len(evidence.rollouts) < 300


def test_a_stored_edit_is_handed_out_once_and_then_the_proposer_is_asked(stored, restart):
    def ask_until_paid(run):
        evidence, handed = run.evidence(), []
        task = evidence.proposals[0].tasks[0]
        failure = next(rollout for rollout in evidence.rollouts if rollout.task is task)
        while not calls:
            handed += [card.diff.ops for card in run.propose(run.seed, [failure]).result()]
        pairs = (zip(p.edits, p.written_for, strict=True) for p in evidence.proposals)
        return handed, [ops for pair in pairs for ops, tasks in pair if task in tasks]

    calls = []
    given = noisy.keywords("batch", "rounds", lambda *call: calls.append(call))
    *_, (handed, its_own) = restart(given, stored / "batch-rounds" / "run", read=ask_until_paid)
    assert handed[:-1] == its_own and len(calls) == 1
