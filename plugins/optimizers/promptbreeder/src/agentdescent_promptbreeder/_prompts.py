"""The operators' prompts, and the mutation-prompts and thinking styles that a run begins with."""

from collections.abc import Sequence

MUTATION_PROMPTS = (
    "Reword the instruction so that a hurried reader could not misread it.",
    "Turn the instruction into a short procedure with numbered steps.",
    "Add the one piece of advice that an expert in this work would give a beginner.",
    "Name the likeliest mistake, and change the instruction so that it is avoided.",
    "Cut the instruction down to what changes the answer.",
    "Make the instruction exact about the form that an answer must take.",
    "Rewrite the instruction around a different way to reach the answer.",
    "Have the instruction ask for a check of the answer before it is given.",
    "Rewrite the instruction so that it also covers unusual inputs.",
    "Give the instruction a role to play that suits the work.",
)

THINKING_STYLES = (
    "Split the problem into parts that can be settled one at a time.",
    "Start from what a right answer must look like, and work backwards.",
    "List the candidates, and rule them out until one is left.",
    "Ask which details matter, and set the others aside.",
    "Solve a simpler case first, and then extend it.",
    "Look for the assumption that is most likely to be wrong.",
    "Recall a familiar problem of the same shape.",
    "Make a quick guess, and then try to refute it.",
)

_INSTRUCTION = "Put the new instruction, and nothing else, in one block fenced by ```."
_MUTATOR = "Put the new rewriting request, and nothing else, in one block fenced by ```."


def initial(description: str, mutation_prompt: str, style: str, rules: str) -> str:
    return first_order(description, f"{mutation_prompt}\nLet it favour this habit: {style}", rules)


def zero_order(description: str, rules: str) -> str:
    return f"""\
{_work(description)}

Write a numbered list of hints for it, the best first. Each takes one line, and must serve alone \
as the assistant's whole instruction.{rules}"""


def first_order(task_prompt: str, mutation_prompt: str, rules: str) -> str:
    return f"""\
{mutation_prompt}

<instruction>
{task_prompt}
</instruction>
{rules}
{_INSTRUCTION}"""


def eda(task_prompts: Sequence[str], rules: str) -> str:
    return _continue("Here are instructions for one job, in no order.", task_prompts, "", rules)


def eda_ranked(ascending: Sequence[str], mutation_prompt: str, rules: str) -> str:
    # The label contradicts the order on purpose: the paper found that this keeps variety up.
    opening = (
        f"{mutation_prompt}\n\nHere are instructions for one job, in descending order of score."
    )
    return _continue(opening, ascending, ", which must be the best of all", rules)


def lineage(elites: Sequence[str], rules: str) -> str:
    opening = "Each of these instructions was the best of its generation. The oldest is first."
    return _continue(opening, elites, "", rules)


def zero_order_hyper(description: str, style: str) -> str:
    return f"""\
{_work(description)}

A way to think about it: {style}

Write a request, of a sentence or two, that tells an editor how to rewrite the assistant's \
instruction in that spirit. {_MUTATOR}"""


def first_order_hyper(mutation_prompt: str) -> str:
    return f"""\
An editor rewrites instructions as this request tells it to:

<request>
{mutation_prompt}
</request>

Improve the request, so that the rewritten instructions get better results. {_MUTATOR}"""


def lamarckian(rules: str, working: str) -> str:
    return f"""\
An assistant answered this task correctly.

{working}

Work out an instruction that would lead it to answer other such tasks in the same way.{rules}
{_INSTRUCTION}"""


def _work(description: str) -> str:
    return f"An assistant has this job:\n\n<job>\n{description}\n</job>"


def _continue(opening: str, entries: Sequence[str], quality: str, rules: str) -> str:
    listed = "\n".join(f"<entry {n}>\n{text}\n</entry {n}>" for n, text in enumerate(entries, 1))
    return f"""\
{opening}

{listed}

Write the next entry{quality}.{rules}
{_INSTRUCTION}"""
