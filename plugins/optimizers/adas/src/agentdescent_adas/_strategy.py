"""What ADAS evolves, and the designs that its archive begins with."""

from attrs import frozen

from agentdescent_sandbox import Program


@frozen
class Design:
    name: str
    thought: str
    code: str


_HEAD = """\
def final(reply):
    return reply.rpartition("ANSWER:")[2].strip()


def forward(task, llm):
    form = "\\n\\nEnd with a line that reads ANSWER: and then the answer alone."
"""

STARTERS = (
    Design(
        "Chain of thought",
        "Reasoning that is written out before the answer lets the model work in small steps.",
        _HEAD + '    return final(llm(f"{task}\\n\\nWork through it in steps.{form}"))\n',
    ),
    Design(
        "Self-consistency",
        "Wrong lines of reasoning scatter and right ones agree, so a vote favours the right one.",
        _HEAD
        + """\
    answers = [final(llm(f"{task}\\n\\nWork through it in steps.{form}", 0.8)) for _ in range(5)]
    return max(answers, key=answers.count)
""",
    ),
    Design(
        "Self-refinement",
        "Finding a fault is easier than avoiding it, so a critic checks each draft.",
        _HEAD
        + """\
    draft = llm(task + form)
    for _ in range(3):
        review = llm(f"{task}\\n\\nA draft:\\n{draft}\\n\\nName its faults, or reply SOUND.")
        if "SOUND" in review:
            break
        draft = llm(f"{task}\\n\\nA draft:\\n{draft}\\n\\nMend these faults:\\n{review}{form}")
    return final(draft)
""",
    ),
    Design(
        "Debate",
        "Solvers who read one another's arguments give up weak ones, and a judge decides.",
        _HEAD
        + """\
    views = [llm(task + form, 0.8) for _ in range(3)]
    said = "\\n---\\n".join(views)
    views = [llm(f"{task}\\n\\nOthers:\\n{said}\\n\\nArgue yours.{form}", 0.8) for _ in views]
    said = "\\n---\\n".join(views)
    return final(llm(f"{task}\\n\\nThe arguments:\\n{said}\\n\\nGive a ruling.{form}", 0.1))
""",
    ),
    Design(
        "Step-back abstraction",
        "Naming the principles first keeps the details from leading the model astray.",
        _HEAD
        + """\
    principles = llm(f"{task}\\n\\nDo not answer yet. Which general principles decide this?")
    return final(llm(f"{task}\\n\\nApply these principles:\\n{principles}{form}"))
""",
    ),
    Design(
        "Quality-diversity",
        "Approaches that are made to differ cover more ground than repeats of one.",
        _HEAD
        + """\
    tried = llm(task + form)
    for _ in range(2):
        tried += "\\n---\\n" + llm(f"{task}\\n\\nSo far:\\n{tried}\\n\\nTake a new approach.{form}")
    return final(llm(f"{task}\\n\\nAttempts:\\n{tried}\\n\\nPick the soundest.{form}", 0.1))
""",
    ),
    Design(
        "Role assignment",
        "A model that is cast as the right expert draws on that expert's knowledge.",
        _HEAD
        + """\
    role = llm(f"{task}\\n\\nDo not answer. In a few words, which expert should?")
    return final(llm([{"role": "system", "content": f"Answer as this expert: {role}"},
                      {"role": "user", "content": task + form}]))
""",
    ),
)


class AgentDesign(Program):
    """A module with `forward(task, llm)`, run in a sandbox. It begins as chain of thought."""

    functions = {"forward": ("task", "llm")}  # noqa: RUF012
    source = STARTERS[0].code
