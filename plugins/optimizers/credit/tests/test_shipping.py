"""What a reflector's edits become: merged, declined, flagged and folded."""

import itertools
import re

import pytest

from agentdescent import AcceptDecision, Policies, Task, Unmeasured, evolve, open_run

SEED = "# Routing\n\n1. Cards: questions about a card.\n2. Other: all else.\n"
SUBJECTS = ("stolen", "expired", "card", "card")
FOLDED = "# Routing\n\n1. Cards: a stolen or expired card.\n2. Other: all else.\n"


def tickets(count, split):
    return [
        Task(f"{split}-{n}", f"{split} ticket {n} about {SUBJECTS[n % 4]}", expected="cards")
        for n in range(count)
    ]


def sharpen(prompt):
    """Adds the first failure's subject to the first item, each subject at a place of its own."""
    block, line = re.search(r"\[(\d+)\] (1\. Cards: .*)", prompt).groups()
    if re.search(r"Input: .* about (\w+)", prompt)[1] == "stolen":
        line = line.replace("about a ", "about a stolen ")
    else:
        line += " It may have expired."
    return f'<replace block="{block}">{line}</replace>'


@pytest.fixture(params=["pooled", "split"])
def improve(request):
    def improve(edit=sharpen, fold="<no-edit/>", **changes):
        def reflector(prompt):
            return fold if "<edited>" in prompt else edit(prompt)

        given = {
            "run": lambda text, task: "cards" if task.prompt.split()[-1] in text else "other",
            "reflector": reflector,
            "strategy": "document",
            "initial_state": SEED,
            "proposal_batch": 1,
            "policies": Policies(aggregator="credit"),
            "max_calls": 500,
        }
        if request.param == "split":
            given["held_out"] = tickets(12, "held-out")
        return evolve(
            tickets(24, "train"), lambda task, output: output == task.expected, **given | changes
        )

    return improve


def test_two_edits_to_one_block_both_survive(improve):
    result = improve()
    assert "1. Cards: questions about a stolen card. It may have expired.\n" in result.rendered
    assert result.final_reward == 1
    kept = [edit for edit in result.explanation if edit.kept]
    assert len(kept) == 2 and kept[0].key == kept[1].key
    assert all(
        edit.effect > 0 and edit.interval[0] <= edit.effect <= edit.interval[1] for edit in kept
    )


def test_of_several_wordings_of_one_edit_one_is_kept_whole(improve):
    wordings = [
        "1. Cards: questions about a lost, stolen or expired card, which go to this team first.",
        "1. Cards: questions about a card that was lost or stolen or has expired, for this team.",
        "1. Cards: all questions for this team about a stolen or lost card, or an expired one.",
    ]
    turns = itertools.cycle(wordings)
    result = improve(lambda prompt: f'<replace block="2">{next(turns)}</replace>')
    assert result.final_reward == 1
    assert result.rendered.splitlines()[2] in wordings


@pytest.mark.parametrize("reply", ["<no-edit>It is fine.</no-edit>", "No edit is needed."])
def test_a_declined_reply_changes_nothing(improve, reply):
    result = improve(lambda prompt: reply)
    assert result.rendered == SEED and not result.explanation
    assert result.problems["declined"].count == result.usage["reflector"].calls


def test_a_flagged_row_is_listed(improve):
    def flag(prompt):
        wrong = "Input: train ticket 1 " in prompt
        return '<wrong-label task="1">It is no card.</wrong-label>' if wrong else "<no-edit/>"

    result = improve(flag)
    assert result.flagged == {"train-1": "It is no card."} and result.rendered == SEED


def test_a_fold_that_measures_no_worse_is_the_result_with_the_unfolded_beside_it(improve, tmp_path):
    result = improve(fold=f"<folded>{FOLDED}</folded>", run_dir=tmp_path)
    assert result.rendered == FOLDED and result.final_reward == 1
    assert "It may have expired." in open_run(tmp_path).result.alternatives["unfolded"].rendered


def test_a_fold_that_measures_worse_is_dropped(improve):
    worse = FOLDED.replace(" or expired", "")
    result = improve(fold=f"<folded>{worse}</folded>")
    assert "It may have expired." in result.rendered and result.final_reward == 1
    assert result.alternatives["folded"].rendered == worse
    assert "fold-worse" in [decision.category for decision in result.decisions]


def test_a_fold_that_cannot_be_scored_does_not_cost_the_result(improve):
    def solve(text, task):
        if text == FOLDED and task.prompt.endswith("card"):
            raise Unmeasured("the service rejects it")
        return "cards" if task.prompt.split()[-1] in text else "other"

    result = improve(fold=f"<folded>{FOLDED}</folded>", run=solve)
    assert "It may have expired." in result.rendered and result.final_reward == 1


@pytest.mark.parametrize(
    "fold",
    [
        FOLDED.replace("all else.", "all else. {language}"),
        FOLDED + "Be thorough about each card. " * 9,
        f"Here is the prompt:\n{FOLDED}",
        "A poem about spring.",
    ],
    ids=["placeholder", "longer", "talk", "unrelated"],
)
def test_a_fold_that_breaks_a_rule_is_never_run(improve, fold):
    texts = set()

    def solve(text, task):
        texts.add(str(text))
        return "cards" if task.prompt.split()[-1] in text else "other"

    result = improve(fold=fold, run=solve)
    assert "It may have expired." in result.rendered
    assert all(text.startswith("# Routing\n\n1. Cards: questions") for text in texts)
    assert any(cause.startswith("fold-") for cause in result.problems)


def test_a_refusal_leads_to_a_smaller_set_and_the_larger_is_stored(improve):
    class OneAtMost:
        def accept(self, ctx):
            text = ctx.candidate.render()
            return AcceptDecision(not ("stolen" in text and "expired" in text), "mine")

    result = improve(policies=Policies(aggregator="credit", acceptance=OneAtMost()))
    assert not result.pooled and ("stolen" in result.rendered) != ("expired" in result.rendered)
    assert "stolen card. It may have expired." in result.alternatives["uncommitted"].rendered
