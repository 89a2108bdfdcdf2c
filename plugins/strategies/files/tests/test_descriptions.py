import pytest

from agentdescent import Artifact, Diff, ProposalRefused
from agentdescent_files import Description, parse_skill

REST = "\nlicense: MIT\n---\n# Forms\n\nSee {page}.\n"
FORMS = {
    "bare": "Fills in forms. Signs them.",
    "quoted": '"Fills in forms. Signs them."',
    "folded": ">-\n  Fills in forms.\n  Signs them.",
    "literal": "|\n  Fills in forms.\n  Signs them.",
    "below": "\n  Fills in forms. Signs them.",
}


def edited(text, *proposals, **options):
    strategy = Description(**options)
    result = seed = Artifact("a", strategy.unpack({"SKILL.md": text, "a.py": "a = ("}), strategy)
    for proposal in proposals:
        result = result.apply(Diff("d", "a", strategy.edits(seed.state, proposal)))
    result.validate()
    return result.render().state["SKILL.md"]


def skill(description):
    return f"---\nname: pdf\ndescription: {description}{REST}"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("form", FORMS)
def test_only_the_description_changes(form, newline):
    text = skill(FORMS[form]).replace("\n", newline)
    assert edited(text) == text
    after = edited(text, '<insert after="1">- Reads PDFs</insert>', '<delete block="1"/>')
    assert after == skill("Reads PDFs. Signs them.").replace("\n", newline)


@pytest.mark.parametrize("added", ["Use when: asked.", "Not for #tags.", 'Say "ja" or \\ 日本語.'])
def test_a_sentence_that_means_something_to_yaml_stays_text(added):
    after = edited(skill("Fills in forms."), f'<insert after="1">{added}</insert>')
    assert parse_skill(after).description == f"Fills in forms. {added}"


@pytest.mark.parametrize(
    ("proposal", "cause"),
    [
        (f'<insert after="1">{"long " * 10}</insert>', "oversized: the description has 65"),
        ('<delete block="1"/>', "invalid-skill"),
        ('<file path="a.py">b</file>', "malformed"),
    ],
)
def test_a_description_stays_plain_and_within_its_limit(proposal, cause):
    with pytest.raises(ProposalRefused, match=cause):
        edited(skill("Fills in forms."), proposal, limit=60)
