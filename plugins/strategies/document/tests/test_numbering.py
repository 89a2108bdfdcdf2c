"""Numbered lists under insertions and deletions."""

import pytest

from agentdescent import Artifact, fuse_diffs
from agentdescent_document import Document

LIST = "1. a\n2. b\n3. c\n"


def document(text, **options):
    strategy = Document(**options)
    return Artifact("doc", strategy.parse(text), strategy)


def diff_for(artifact, proposal):
    return artifact.strategy.to_diff(artifact.state, proposal, "test", 1, artifact.id)


def edit(artifact, *proposals):
    edited = artifact.apply(fuse_diffs(diff_for(artifact, proposal) for proposal in proposals))
    edited.validate()
    return edited


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "proposal", "after"),
    [
        (LIST, "<insert after=1>2. x</insert>", "1. a\n2. x\n3. b\n4. c\n"),
        (LIST, "<insert after=0>9) x</insert>", "1. x\n2. a\n3. b\n4. c\n"),
        (LIST, "<insert after=2>3. x\n4. y</insert>", "1. a\n2. b\n3. x\n4. y\n5. c\n"),
        (LIST, "<replace block=1>1. x\n2. y</replace>", "1. x\n2. y\n3. b\n4. c\n"),
        (LIST, "<replace block=2>7. x</replace>", "1. a\n2. x\n3. c\n"),
        (LIST, "<delete block=1/>", "1. b\n2. c\n"),
        (LIST, "1. x", LIST + "4. x\n"),
        ("0) a\n1) b\n", "<insert after=1>1. x</insert>", "0) a\n1) x\n2) b\n"),
        ("1. a\n2. b\n\nOr:\n\n3. c\n", "<delete block=1/>", "1. b\n\nOr:\n\n2. c\n"),
        ("1. a\n2. b\n\nOr:\n\n1. c\n", "<delete block=1/>", "1. b\n\nOr:\n\n1. c\n"),
        ("1. a\n   1. p\n2. b\n", "<insert after=0>1. x</insert>", "1. x\n2. a\n   1. p\n3. b\n"),
        ("10. a\n20. b\n", "<insert after=1>15. x</insert>", "10. a\n15. x\n20. b\n"),
        ("1. a\n1. b\n", "<insert after=1>1. x</insert>", "1. a\n1. x\n1. b\n"),
        ("Do:\n", "<insert after=1>2. x</insert>", "Do:\n\n1. x\n"),
    ],
)
def test_a_list_is_numbered_anew(before, proposal, after, newline):
    edited = edit(document(before.replace("\n", newline)), proposal)
    assert edited.render() == after.replace("\n", newline)


def test_edits_that_were_written_apart_are_numbered_together():
    proposals = [
        "<insert after=1>2. x</insert>",
        "<delete block=2/>",
        "<insert after=3>4. y</insert>",
    ]
    assert edit(document(LIST), *proposals).render() == "1. a\n2. x\n3. c\n4. y\n"


def test_the_reflector_sees_the_new_numbers_and_need_not_mend_them():
    edited = edit(document(LIST), "<delete block=1/>")
    assert edited.strategy.show(edited.state) == "[1] 1. b\n\n[2] 2. c"
    assert diff_for(edited, "<replace block=2>2. c</replace>") is None
    assert diff_for(edited, "<insert after=2>3. b</insert>") is None


def test_a_locked_item_keeps_its_number():
    seed = document(LIST, lock=["b"])
    assert edit(seed, "<delete block=1/>").render() == "2. b\n3. c\n"
    assert edit(seed, "<insert after=2>9. x</insert>").render() == "1. a\n2. b\n3. x\n4. c\n"


def test_a_state_from_the_first_release_renders_as_it_did():
    state = {"_source": LIST, "1": "1. a", "1.00712345": "7. x", "3": "3. c"}
    assert Document().render(state) == "1. a\n7. x\n3. c\n"
