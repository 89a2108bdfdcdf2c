"""R-Zero's loop: the challenger learns what the solver is unsure of, and then the solver does."""

import re
from collections.abc import Sequence
from functools import partial
from statistics import fmean

from attrs import define, field

from agentdescent import (
    AcceptDecision,
    Artifact,
    ConfigError,
    EditEvidence,
    EvidenceCard,
    GroupAdvantage,
    Run,
    SingleSlot,
    Task,
    install_policy,
    rule_id,
)
from agentdescent_advantage import AdvantageAcceptance
from agentdescent_portkit import Member, Port, comparison, edited, option, read_fenced, read_json
from agentdescent_rzero import _prompts
from agentdescent_rzero._votes import Vote, challenger_rewards

EXAMPLES_SHOWN = 3
LEAST_AGREEMENT, MOST_AGREEMENT = 0.25, 0.75


@define(eq=False, slots=False)
class RZeroAggregator(Port):
    """R-Zero: a challenger's instruction and a solver's, improved in turn with no training labels.

    The artifact is the solver's instruction. The challenger's are in the result's `explanation`.

    Args:
        questions: The questions that the challenger writes at a time.
        samples: How often the solver answers each.
        challenger: The challenger's first instruction.
        answer_pattern: A regular expression whose last match, or that match's first group, is
            an output's answer. Left unset, the answer is the last line.
        strength: The `strength` of the `AdvantageAcceptance` that admits the solver's edits.
    """

    needs_reflector = True
    default_strategy = SingleSlot
    default_iterations = 3

    questions: int = option(8, least=1)
    samples: int = option(10, least=2)
    challenger: str = option(_prompts.CHALLENGER)
    answer_pattern: str | None = option(None)
    strength: float = option(1.0, least=0)

    _admission: AdvantageAcceptance = field(init=False)
    _challengers: list[EditEvidence] = field(init=False, factory=list)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        gate = AdvantageAcceptance(strength=self.strength)
        self._admission = install_policy(gate, self.verifier, self.config)
        try:
            re.compile(self.answer_pattern or "")
        except re.error as error:
            raise ConfigError(f"answer_pattern is not a regular expression: {error}") from error

    def attach(self, run: Run) -> None:
        super().attach(run)
        example = run.train[0]
        for placeholder in run.seed.placeholders:
            if example.meta.get(placeholder.strip("{ }"), example.prompt) != example.prompt:
                raise ConfigError(f"R-Zero writes inputs alone, and cannot fill {placeholder}")

    def parent(self) -> Member:
        return self.pool[-1]

    def admit_card(self, parent: Member, child: Artifact, card: EvidenceCard) -> AcceptDecision:
        scores = self.verifier.scores(child)
        context = comparison(parent.artifact, child, parent.scores, scores, [card])
        if (decision := self._admission.accept(context)).accept:
            self.pool.add(child, scores, parent)
        return decision

    async def iterate(self) -> None:
        parent = self.choose_parent()
        votes = await self._train_challenger(parent.artifact)
        if unsure := [v for v in votes if LEAST_AGREEMENT <= v.agreement <= MOST_AGREEMENT]:
            await self._train_solver(parent, unsure)
        elif votes and all(vote.agreement == 1 for vote in votes):
            self.run.count("unanimous", "the solver never varied; is its temperature above 0?")
        elif votes:
            self.run.count("no-majority", "no question had a narrow majority; see answer_pattern")

    async def _train_challenger(self, solver: Artifact) -> list[Vote]:
        """Try one rewrite of the challenger, and return the votes on the better one's questions."""
        examples = self.training_sample(EXAMPLES_SHOWN)
        if not (votes := await self._challenge(self.challenger, examples, solver)):
            return []
        reply = await self.run.ask(_prompts.new_challenger(self.challenger, votes))
        if (rival := read_fenced(self.run, reply)) is None or rival == self.challenger:
            return votes
        rival_votes = await self._challenge(rival, examples, solver)
        before, after = (fmean(challenger_rewards(v) or [0]) for v in (votes, rival_votes))
        reason = f"the challenger's mean reward went {before:.3f} -> {after:.3f}"
        self._challengers.append(EditEvidence("challenger", rival, after > before, reason))
        self.run.explain(self._challengers)
        if after <= before:
            return votes
        self.challenger = rival
        return rival_votes

    async def _challenge(
        self, challenger: str, examples: Sequence[Task], solver: Artifact
    ) -> list[Vote]:
        reply = await self.run.ask(_prompts.questions(challenger, examples, self.questions))
        if (found := read_json(self.run, reply, questions=list)) is None:
            return []
        texts = [text.strip() for text in found["questions"] if isinstance(text, str)]
        if not (tasks := [_task(text, examples[0]) for text in texts if text][: self.questions]):
            self.run.count("no-questions", f"no text in {found['questions']!r:.80}")
        rows = await self.run.gather(
            self.run.outputs(solver, tasks, sample=sample) for sample in range(self.samples)
        )
        return [
            Vote(task, outputs, self.answer_pattern)
            for task, *outputs in zip(tasks, *rows, strict=True)
        ]

    async def _train_solver(self, parent: Member, votes: Sequence[Vote]) -> None:
        solver, failures = parent.artifact, [vote.dissent() for vote in votes]
        if self.prompts_for(SingleSlot):
            reply = await self.run.reflect(partial(_prompts.new_solver, solver), failures)
            child = edited(self.run, solver, read_fenced(self.run, reply))
        else:
            child = await self.propose(solver, failures)
        if child is None:
            return
        outputs = await self.run.outputs(child, [vote.task for vote in votes])
        card = EvidenceCard(solver.diff(child), {solver.id: solver.version}, [solver.id])
        card.advantage = fmean(map(_advantage, votes, outputs))
        await self.run.scores(child)
        refusal = await self.constraint_refusal(child)
        self.record(solver, child, refusal or self.admit_card(parent, child, card))


def _task(question: str, example: Task) -> Task:
    """A question in the shape of the user's tasks, whose meta may hold the input by its column."""
    meta = {name: question for name, value in example.meta.items() if value == example.prompt}
    return Task(f"generated-{rule_id(question)}", question, meta)


def _advantage(vote: Vote, output: object) -> float:
    """How the child's output stands among the parent's on one question, in standard deviations."""
    group = GroupAdvantage(min_group=2)
    scores = [group.observe("", vote.agrees(each)) for each in (*vote.outputs, output)]
    return scores[-1] or 0.0
