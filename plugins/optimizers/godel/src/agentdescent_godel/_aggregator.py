"""The Gödel Agent's loop: the improver as it now stands writes the next version."""

import ast
from collections.abc import Sequence

from attrs import define, field

from agentdescent import AcceptDecision, Artifact, ProposalRefused, Rollout, UnusableReply
from agentdescent_accept_any import AcceptAnyCompiling
from agentdescent_godel._strategy import GodelAgent
from agentdescent_portkit import Member, Port, comparison, option
from agentdescent_sandbox import crashed, rewritten

_LONGEST_PART = 1500


@define(eq=False, slots=False)
class GodelAggregator(Port):
    """Gödel Agent: whatever compiles and runs is the next version, even if it scores worse.

    A policy in the acceptance seat replaces that rule, for every edit.

    Args:
        batch_size: The training tasks that the improver hears about, and that an edit must run on.
    """

    needs_reflector = True
    default_strategy = GodelAgent
    default_iterations = 30
    batch_option = "batch_size"

    batch_size: int = option(4, least=1)

    _current: int = field(init=False, default=0)
    _last_error: str = field(init=False, default="")

    def __attrs_post_init__(self) -> None:
        self.acceptance = self.acceptance or AcceptAnyCompiling()
        super().__attrs_post_init__()

    def parent(self) -> Member:
        return self.pool[self._current]

    def admit(self, parent: Member, child: Artifact, scores: Sequence[float]) -> AcceptDecision:
        context = comparison(parent.artifact, child, parent.scores, scores)
        decision: AcceptDecision = self.acceptance.accept(context)
        if decision.accept:
            self._current = self.pool.add(child, scores, parent).index
        return decision

    async def iterate(self) -> None:
        run, parent = self.run, self.choose_parent()
        tasks = self.training_sample(self.batch_size)
        before = await run.rollouts(parent.artifact, tasks)
        if self.prompts_for(GodelAgent):
            child = await self._improve(parent, before)
        else:
            child = await self.propose(parent.artifact, self.failures(before) or before[:1])
        if child is None:
            return
        after = await run.rollouts(child, tasks)
        broken = [
            new for old, new in zip(before, after, strict=True) if crashed(new) > crashed(old)
        ]
        if broken:
            self._last_error = f"The last edit was rolled back. {broken[0].feedback}"
            self.record(parent.artifact, child, AcceptDecision(False, "crash", broken[0].feedback))
        elif (await self.offer(parent, child)).accept:
            self.choose_parent()

    async def _improve(self, parent: Member, rollouts: Sequence[Rollout]) -> Artifact | None:
        artifact, report = parent.artifact, _report(parent, rollouts, self._last_error)
        self._last_error = ""
        source = await rewritten(self.run, artifact, "improve", [str(artifact.render()), report])
        if isinstance(source, UnusableReply):
            self._last_error = f"The last run of improve failed ({source})."
            if crashed(source.cause):
                self._restore_improver(parent)
            return None
        try:
            diff = self.run.edit(artifact, source)
        except ProposalRefused as refusal:
            self._last_error = f"The last edit was refused ({refusal})."
            return None
        return artifact.apply(diff) if diff else None

    def _restore_improver(self, broken: Member) -> None:
        """Go back to the nearest ancestor whose improver differs from the one that failed."""
        member = broken
        while member.parents:
            member = self.pool[member.parents[0]]
            if _improver(member) != _improver(broken):
                self._current = member.index
                return
        self._current = broken.parents[0] if broken.parents else 0


def _improver(member: Member) -> list[str]:
    """The module's statements other than `solve`, in a form that can be compared."""
    body = ast.parse(member.artifact.render()).body
    return [
        ast.dump(node)
        for node in body
        if not (isinstance(node, ast.FunctionDef) and node.name == "solve")
    ]


def _report(member: Member, rollouts: Sequence[Rollout], error: str) -> str:
    lines = [f"This version scores {member.mean:.3f} of 1. Some tasks that it has just tried:"]
    for rollout in rollouts:
        parts = {
            "Task": rollout.task.prompt,
            "Answer": rollout.output,
            "Expected": rollout.task.expected,
            "Score": rollout.reward,
            "Feedback": rollout.feedback or None,
        }
        lines += [
            "",
            *(f"{k}: {str(v)[:_LONGEST_PART]}" for k, v in parts.items() if v is not None),
        ]
    return "\n".join([*lines, "", error]).strip()
