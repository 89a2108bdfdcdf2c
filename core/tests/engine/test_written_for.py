"""Which tasks each stored edit was written for."""

import pytest

from agentdescent import Policies, evolve, read_evidence
from support import ports
from support.quiz import options, questions


def advise(rendered, failures):
    """No text for the first task, the same for the next two, and its own for the last."""
    return [None, "Mind both.", "Mind both.", f"Mind {failures[3].task.id}."]


class Advises:
    """Asks about four tasks, and keeps the evidence that it began with."""

    first = 0

    def __init__(self, *parts):
        pass

    def attach(self, run):
        self.run, Advises.began_with = run, run.evidence()

    async def work(self, worker):
        run = self.run
        tasks = sorted(run.train, key=lambda task: task.id)[self.first :][:4]
        await run.propose(run.seed, await run.rollouts(run.seed, tasks))
        Advises.ended_with = run.evidence()

    def ingest(self, card):
        pass

    def step(self):
        return []


def given(**changes):
    policies = Policies(aggregator=Advises)
    usual = {"tasks": questions(8), "propose": None, "n_workers": 1, "rounds": 1}
    return options(**usual | changes, policies=policies)


def listed(proposal):
    pairs = zip(proposal.edits, proposal.written_for, strict=True)
    return [([*ops.values()], [task.id for task in tasks]) for ops, tasks in pairs]


EXPECTED = [(["Mind both."], ["train-1", "train-2"]), (["Mind train-3."], ["train-3"])]


def test_each_edit_of_a_batch_is_for_its_own_tasks(tmp_path):
    evolve(**given(propose_batch=advise), run_dir=tmp_path)
    for evidence in (Advises.ended_with, read_evidence(tmp_path)):
        assert [*map(listed, evidence.proposals)] == [EXPECTED]


def test_a_reader_is_told_although_the_optimizer_never_asked(tmp_path):
    evolve(**options(propose=None, propose_batch=advise), rounds=1, run_dir=tmp_path)
    (proposal,) = read_evidence(tmp_path).proposals
    assert proposal.written_for == [proposal.tasks[1:3], proposal.tasks[3:]]


def test_a_reflectors_edit_is_for_every_task_that_it_was_shown():
    evolve(**given(reflector=ports.reflect))
    (proposal,) = Advises.ended_with.proposals
    assert len(proposal.tasks) == 4 and proposal.written_for == [proposal.tasks]


def test_a_reply_that_was_stored_and_never_read_has_its_edits(tmp_path, monkeypatch):
    def die(*_):
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("agentdescent.AppendRules.edits", die)
        evolve(**given(propose_batch=advise), run_dir=tmp_path)
    assert [proposal.edits for proposal in read_evidence(tmp_path).proposals] == [[]]
    monkeypatch.setattr(Advises, "first", 4)
    evolve(**given(propose_batch=advise), run_dir=tmp_path)
    assert [*map(listed, Advises.began_with.proposals)] == [EXPECTED]
