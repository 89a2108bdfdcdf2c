"""What a run stores, and how an optimizer and a later process use it."""

import pytest

from agentdescent import (
    BackendError,
    ContractError,
    Diff,
    Policies,
    Score,
    Usage,
    evolve,
    list_plugins,
    open_run,
    read_evidence,
    report_trace,
    report_usage,
    resolve,
)
from support import ports, quiz
from support.quiz import Counted, options, questions


def dying_at(call, function):
    def before(count):
        if count == call:
            raise BackendError("the key was revoked")

    return Counted(function, before)


def test_a_rollout_is_stored_with_its_artifact_trace_metrics_and_usage(tmp_path):
    def run(rendered, task):
        report_trace("looked it up", {"tool": "search"})
        report_usage(7, 3, 0.01)
        return 1 / 0 if task.id == "held-out-0" else quiz.solve(rendered, task)

    def reward(task, output):
        report_trace("checked")
        return Score(output == "right", "seen", metrics={"length": len(output)})

    given = options(run=run, reward=reward, test=questions(2, "test"), rounds=1, run_dir=tmp_path)
    result, evidence = evolve(**given), read_evidence(tmp_path)
    assert len(evidence.rollouts) == result.usage["solver"].calls
    assert {name: len(tasks) for name, tasks in evidence.splits.items()} == open_run(tmp_path).sizes
    for rollout in (*evidence.rollouts, open_run(tmp_path).result.test_cases[0].final):
        crashed = rollout.task.id == "held-out-0"
        state = evidence.artifacts[rollout.artifact].state
        assert rollout.trace == ["looked it up", {"tool": "search"}, *["checked"] * (not crashed)]
        assert rollout.metrics == ({} if crashed else {"length": 5})
        assert rollout.usage == Usage(1, 7, 3, 0.01) and 0 <= rollout.seconds <= result.seconds
        assert crashed or rollout.output == quiz.solve(" ".join(state.values()), rollout.task)


def test_a_metric_that_is_no_number_names_its_task():
    with pytest.raises(ContractError, match=r"metrics.*held-out"):
        evolve(**options(reward=lambda task, output: Score(1, metrics={"tone": "kind"})))


def test_each_artifact_has_its_state_in_order_and_its_parent(tmp_path):
    result = evolve(**options(n_workers=1, rounds=4, initial_state="Be brief.", run_dir=tmp_path))
    artifacts = read_evidence(tmp_path).artifacts
    child = next(a for a in artifacts.values() if [*a.state.items()] == [*result.state.items()])
    lineage = [child]
    while child.parent:
        lineage.append(child := artifacts[child.parent])
    assert [len(artifact.state) for artifact in lineage] == [*range(len(result.state), 0, -1)]
    assert lineage[-1].state == result.seed_state


@pytest.mark.parametrize("optimizer", ["pipeline", "gepa"])
def test_a_proposal_is_stored_with_what_was_shown_and_the_edits_made_of_it(tmp_path, optimizer):
    reflector = Counted(ports.reflect)
    given = options(propose=None, reflector=reflector, policies=Policies(aggregator=optimizer))
    evolve(**given, rounds=2, max_concurrency=1, run_dir=tmp_path)
    evidence = read_evidence(tmp_path)
    assert len(evidence.proposals) == len(reflector.calls) > 1
    for proposal, (prompt,) in zip(evidence.proposals, reflector.calls, strict=True):
        assert proposal.tasks and all(task.prompt in prompt for task in proposal.tasks)
        assert all(text in prompt for text in evidence.artifacts[proposal.artifact].state.values())
        assert proposal.reply == ports.reflect(prompt)
        assert all(text in proposal.reply for ops in proposal.edits for text in ops.values())
    assert evidence.proposals[0].edits


class KeepWhatFixes:
    """Keeps each edit that fixes its own task. All its state comes from `evidence()`."""

    backwards = False

    def __init__(self, *parts):
        self.gate = resolve("acceptance", "strict")

    def attach(self, run):
        self.run, evidence = run, run.evidence()
        KeepWhatFixes.began_with = evidence
        passed = [
            (evidence.artifacts[r.artifact].state, r.task) for r in evidence.rollouts if r.reward
        ]
        self.kept, advised = {}, []
        for proposal in evidence.proposals:
            for ops in proposal.edits:
                if (ops, proposal.tasks[0]) in passed:
                    self.kept |= ops
                    advised += proposal.tasks
        self.waiting = [task for task in run.train if task not in advised]
        self.waiting.sort(key=lambda task: task.id, reverse=self.backwards)

    async def work(self, worker):
        run = self.run
        if not self.waiting:
            run.stop("done")
            return
        task = self.waiting.pop(0)
        for card in await run.propose(run.seed, await run.rollouts(run.seed, [task])):
            if (await run.rollouts(run.seed.apply(card.diff), [task]))[0].reward:
                self.kept |= card.diff.ops

    def ingest(self, card):
        pass

    def step(self):
        return []

    def finalize(self):
        run = self.run
        candidate = run.seed.apply(Diff("kept", run.seed.id, self.kept))
        if run.judge(self.gate, run.seed, candidate).result().accept:
            run.commit(candidate, "kept")


def test_an_optimizer_rebuilds_its_state_from_the_records_alone(tmp_path, monkeypatch):
    given = options(tasks=questions(6), test=questions(6, "test"), n_workers=1, run_dir=tmp_path)
    given |= {"policies": Policies(aggregator=KeepWhatFixes), "max_concurrency": 1}
    before, after = dying_at(12 + 2 * 4 + 1, quiz.solve), Counted(quiz.solve)
    advice = Counted(quiz.propose)
    with pytest.raises(BackendError):
        evolve(**given | {"run": before, "propose": advice})
    assert not KeepWhatFixes.began_with.rollouts
    monkeypatch.setattr(KeepWhatFixes, "backwards", True)
    result = evolve(**given | {"run": after, "propose": advice})
    assert len(KeepWhatFixes.began_with.proposals) == 4
    assert result.test.final == 1 and len(advice.calls) == 6
    assert not set(before.calls[:-1]) & set(after.calls)
    assert sum(task.id.startswith("train") for _, task in after.calls) == 2 * 2


def test_an_optimizer_that_reads_the_evidence_still_resumes_to_the_same_run(tmp_path):
    given = options(policies=Policies(aggregator=KeepWhatFixes), rounds=5)
    with pytest.raises(BackendError):
        evolve(**given | {"run": dying_at(30, quiz.solve)}, run_dir=tmp_path)
    resumed, unbroken = (
        evolve(**given | {"run": Counted(quiz.solve)}, run_dir=tmp_path),
        evolve(**given),
    )
    assert (resumed.rendered, resumed.warnings) == (unbroken.rendered, [])


def test_an_optimizer_is_never_shown_the_test(tmp_path, monkeypatch):
    given = options(policies=Policies(aggregator=KeepWhatFixes), test=questions(6, "test"))
    evolve(**given, rounds=1, run_dir=tmp_path)
    monkeypatch.setattr(KeepWhatFixes, "backwards", True)
    evolve(**given, rounds=2, run_dir=tmp_path)
    shown = KeepWhatFixes.began_with
    assert {rollout.task.id.split("-")[0] for rollout in shown.rollouts} == {"train", "held"}
    assert shown.splits.keys() == {"train", "held_out"}


def sample_backwards(monkeypatch):
    monkeypatch.setattr(
        "agentdescent.RoundRobin.pick", lambda self, keys, n: keys[-1 - n % len(keys)]
    )


def test_after_a_change_the_edits_that_no_gate_saw_go_first(tmp_path, monkeypatch, asynchronous):
    advice = Counted(quiz.propose)
    given = options(
        propose=advice, rounds=1, self_verify=False, max_concurrency=1, run_dir=tmp_path
    )

    def run(rendered, task):
        if "Mind" in rendered and dying:
            raise BackendError("the key was revoked")
        return quiz.solve(rendered, task)

    dying = True
    with pytest.raises(BackendError):
        evolve(**given | {"run": run}, asynchronous=asynchronous)
    dying, paid = False, {quiz.propose(*call) for call in advice.calls}
    sample_backwards(monkeypatch)
    result = evolve(**given | {"run": run}, asynchronous=asynchronous)
    assert set(result.state.values()) == paid and len(advice.calls) == 4


def test_after_a_change_an_edit_that_a_gate_refused_is_not_judged_again(tmp_path, monkeypatch):
    run = Counted(quiz.solve)
    given = options(run=run, propose=lambda _, task, *rest: f"Ignore {task.id}.", n_workers=1)
    first = evolve(**given, rounds=2, run_dir=tmp_path)
    sample_backwards(monkeypatch)
    second = evolve(**given, rounds=3, run_dir=tmp_path)
    assert second.usage["proposer"].calls == first.usage["proposer"].calls + 1


def test_a_restarted_run_can_be_resumed_in_its_turn(tmp_path, monkeypatch):
    given = options(n_workers=1, run_dir=tmp_path, max_concurrency=1)
    calls = [dying_at(30, quiz.solve), dying_at(20, quiz.solve), Counted(quiz.solve)]
    with pytest.raises(BackendError):
        evolve(**given | {"run": calls[0]})
    sample_backwards(monkeypatch)
    with pytest.raises(BackendError) as stop:
        evolve(**given | {"run": calls[1]})
    result = evolve(**given | {"run": calls[2]})
    assert result.history[: len(stop.value.result.history)] == stop.value.result.history
    answered = [*calls[0].calls[:-1], *calls[1].calls[:-1], *calls[2].calls]
    assert len(set(answered)) == len(answered) and result.final_reward == 1


class Asks(KeepWhatFixes):
    """Asks two plain questions a round, and keeps the answers."""

    wording = "Question"

    async def work(self, worker):
        for name in ("b", "a") if self.backwards else ("a", "b"):
            Asks.heard[name] = await self.run.ask(f"{self.wording} {name}")
        await self.run.rollouts(self.run.seed, [self.waiting.pop(0)])


@pytest.mark.parametrize(("change", "value"), [("wording", "Query"), ("backwards", True)])
def test_a_plain_question_is_not_bought_again(tmp_path, monkeypatch, change, value):
    reflector, Asks.heard = Counted(lambda prompt: prompt[-1]), {}
    given = options(reflector=reflector, policies=Policies(aggregator=Asks), n_workers=1)
    evolve(**given, rounds=1, run_dir=tmp_path)
    monkeypatch.setattr(Asks, change, value)
    evolve(**given, rounds=2, run_dir=tmp_path)
    assert Asks.heard == {"a": "a", "b": "b"}
    assert len(reflector.calls) == (4 if change == "wording" else 2)


PORTS = [p.name for p in list_plugins("aggregator") if p.name not in ("pipeline", "credit")]


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=[ports.needs_sandbox] * (n in ("adas", "dgm", "godel"))) for n in PORTS],
)
def test_after_a_change_each_port_keeps_its_best_and_goes_on(tmp_path, monkeypatch, name):
    def run(rendered, task):
        return ports.answer(f"{rendered} {task.prompt}")

    policies = Policies(selection="beam") if name == "population" else Policies(aggregator=name)
    given = options(run=run, propose=None, reflector=ports.reflect, policies=policies)
    given |= {"tasks": questions(12), "held_out": questions(6, "held-out"), "run_dir": tmp_path}
    first = evolve(**given, rounds=2)
    # Every optimizer now begins with a call that it did not make before.
    attach = resolve_port(name).attach
    extra = questions(1, "extra")

    def changed(self, run):
        run.rollouts(run.seed, extra).result()
        attach(self, run)

    monkeypatch.setattr(resolve_port(name), "attach", changed)
    second = evolve(**given, rounds=4)
    assert any("no longer replays" in warning for warning in second.warnings)
    assert second.final_reward >= first.final_reward and len(second.history) == 4


def resolve_port(name):
    return next(plugin for plugin in list_plugins("aggregator") if plugin.name == name).load()


def test_a_finished_result_outlives_a_continuation_that_fails(tmp_path):
    given = options(test=questions(6, "test"), n_workers=1, run_dir=tmp_path)
    first = evolve(**given | {"run": Counted(quiz.solve)}, rounds=1)
    with pytest.raises(BackendError):
        evolve(**given | {"run": dying_at(20, quiz.solve)}, rounds=5)
    stored = open_run(tmp_path)
    assert (stored.status, stored.result, stored.results) == ("stopped", first, [first])
    run = Counted(quiz.solve)
    assert evolve(**given | {"run": run}, rounds=1) == first and not run.calls
    second = evolve(**given | {"run": run}, rounds=5)
    stored = open_run(tmp_path)
    assert (stored.status, stored.result, stored.results) == ("finished", second, [first, second])
    assert second.test.final > first.test.final
