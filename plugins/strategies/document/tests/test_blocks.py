"""Cutting a document into blocks, editing them, and joining them again."""

import random
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agentdescent import Artifact, ConfigError, ProposalRefused, fuse_diffs
from agentdescent_document import Document

PROMPT = """\
---
name: support
---
# Support

Answer {question} for {{ user.name }}.
Be kind.

- Greet the customer.
- Show this:
  ```json
  {"ok": true}
  ```
- Sign off.

```text
# not a heading

- not an item
```

<!-- lock -->
Never share a password.

Never guess.
<!-- /lock -->
"""


def document(text, **options):
    strategy = Document(**options)
    return Artifact("doc", strategy.parse(text), strategy)


def diff_for(artifact, proposal):
    return artifact.strategy.to_diff(artifact.state, proposal, "test", 1, artifact.id)


def edit(artifact, proposal):
    artifact.strategy.edits(artifact.state, proposal)  # to_diff would hide a refusal's cause
    edited = artifact.apply(diff_for(artifact, proposal))
    edited.validate()
    return edited


def blocks(text, **options):
    return [text for key, text in document(text, **options).state.items() if key.isdigit()]


def test_the_blocks_of_a_prompt():
    assert blocks(PROMPT) == [
        "---\nname: support\n---",
        "# Support",
        "Answer {question} for {{ user.name }}.",
        "Be kind.",
        "- Greet the customer.",
        '- Show this:\n  ```json\n  {"ok": true}\n  ```',
        "- Sign off.",
        "```text\n# not a heading\n\n- not an item\n```",
        "<!-- lock -->\nNever share a password.\n\nNever guess.\n<!-- /lock -->",
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A wrapped\nsentence.\nAnother.", ["A wrapped\nsentence.", "Another."]),
        ("<rules>\n- a\n- b\n</rules>\nEnd", ["<rules>", "- a", "- b", "</rules>", "End"]),
        ("    One.\n\n    - a\n    - b\n", ["One.", "- a", "- b"]),
        ("1. a\n   - nested\n2. b", ["1. a\n   - nested", "2. b"]),
        ("| a | b |\n|---|---|\n| 1 | 2 |\n", ["| a | b |\n|---|---|\n| 1 | 2 |"]),
        ("Title\n=====\ntext", ["Title\n=====", "text"]),
        ("\ufeff+++\r\na = 1\r\n+++\r\nText", ["+++\r\na = 1\r\n+++", "Text"]),
        (" \n\n", []),
    ],
)
def test_where_blocks_begin(text, expected):
    assert blocks(text) == expected


PIECES = ["# H", "- a", "1. b", "Text.", "word", "```", "~~~py", "---", "> q", "<t>", "{x}", "é"]
SPACES = ["\n", "\n", "\n\n", "\r\n", "\r", " ", "    ", "\t", "\ufeff", "\xa0", "\u2028", "\x0c"]
DOCUMENTS = st.lists(st.sampled_from([*PIECES, *SPACES, "\0", "\ud800"]), max_size=30).map("".join)


@given(DOCUMENTS)
@settings(max_examples=200, derandomize=True, deadline=None, database=None)
def test_any_text_comes_back_byte_for_byte(text):
    artifact = document(text)
    artifact.validate()
    assert artifact.render() == text


@given(DOCUMENTS, st.randoms(use_true_random=False))
@settings(max_examples=100, derandomize=True, deadline=None, database=None)
def test_a_rewrite_changes_its_block_and_no_other_byte(text, rng):
    artifact, found = document(text), blocks(text)
    number = rng.randint(1, max(1, len(found)))
    if diff := diff_for(artifact, f'<replace block="{number}">NEW</replace>'):
        assert artifact.apply(diff).render().replace("NEW", found[number - 1]) == text


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "proposal", "after"),
    [
        ("A.\n\nB.\n", '<insert after="1">N.</insert>', "A.\n\nN.\n\nB.\n"),
        ("A.\nB.", '<insert after="1">N.\nM.</insert>', "A.\nN.\nM.\nB."),
        ("A.\n", '<insert after="0">N.</insert>', "N.\n\nA.\n"),
        ("\nA.  ", "N.", "\nA.  \n\nN."),
        ("- a\n\nB.\n", '<insert after="1">- n</insert>', "- a\n- n\n\nB.\n"),
        ("# H\n\n- a\n", '<insert after="1">- n</insert>', "# H\n\n- n\n- a\n"),
        ("- a\n\n- b\n", '<insert after="1">- n</insert>', "- a\n\n- n\n\n- b\n"),
        ("A.\nB.\n", '<insert after="1">- n</insert>', "A.\n- n\n\nB.\n"),
        ("<r>\n  - a\n</r>", '<insert after="2">- n</insert>', "<r>\n  - a\n  - n\n</r>"),
        ("- a\n- b\n\nC.\n", '<delete block="2"/>', "- a\n\nC.\n"),
        ("A.\n\nB.\n", '<delete block="2"/>', "A.\n"),
        ("A.\n\nB.\n", '<delete block="1"></delete>', "B.\n"),
        ("  A. \n\n\nB.", '<replace block="1">\nN\nM\n</replace>', "  N\nM \n\n\nB."),
        ("A.\n", "Sure:\n```\n<REPLACE block=1>[1] N.</REPLACE>\n```\nDone.", "N.\n"),
        ("A.\n", "<replace block='1'>```markdown\nN.\n```</replace>", "N.\n"),
        ("A.\n", "<insert after=1>```py\nx\n```</insert>", "A.\n\n```py\nx\n```\n"),
        ("A.\n", "<insert after=1>N</insert><insert after=1>M</insert>", "A.\n\nN\n\nM\n"),
    ],
)
def test_an_edit_follows_the_spacing_around_it(before, proposal, after, newline):
    edited = edit(document(before.replace("\n", newline)), proposal)
    assert edited.render() == after.replace("\n", newline)


def test_an_empty_document_grows():
    assert edit(edit(document(""), "- a"), "- b").render() == "- a\n- b"


def test_inserts_land_where_they_are_asked_for_however_many_there_are():
    rng, artifact, expected = random.Random(0), document("- a\n- b"), ["- a", "- b"]
    for n in range(250):
        place = 2 if n < 200 else rng.randint(0, len(expected))
        artifact = artifact.apply(diff_for(artifact, f'<insert after="{place}">- {n}</insert>'))
        expected.insert(place, f"- {n}")
    assert artifact.render().splitlines() == expected


def test_any_subset_of_edits_applies():
    seed = document(PROMPT)
    proposals = {
        "- One.": '<insert after="5">- One.</insert>',
        "- Two.": '<insert after="5">- Two.</insert>',
        "Be firm.": '<replace block="4">Be firm.</replace>',
        "": '<delete block="5"/>',
    }
    diffs = {text: diff_for(seed, proposal) for text, proposal in proposals.items()}
    for size in range(1, 5):
        for chosen in combinations(diffs, size):
            merged = seed.apply(fuse_diffs(diffs[text] for text in chosen))
            merged.validate()
            assert all((text in merged.render()) == (text in chosen) for text in diffs if text)
            assert ("Greet" in merged.render()) == ("" not in chosen)


@pytest.mark.parametrize(
    ("proposal", "cause", "detail"),
    [
        ('<replace block="1">name: other</replace>', "locked", "block 1"),
        ('<insert after="0">First.</insert>', "locked", "front matter"),
        ('<delete block="8"/>', "locked", "block 8"),
        ('<replace block="9">Share.</replace>', "locked", "block 9"),
        ("<!-- lock -->\nMine.\n<!-- /lock -->", "locked", "add a lock"),
        ("{% if x %}", "locked", "statements"),
        ('<replace block="3">Answer {question}.</replace>', "lost-placeholder", "user.name"),
        ('<delete block="3"/>', "lost-placeholder", "{question}"),
        ("Say {expected}.", "new-placeholder", "{expected}"),
        ('<replace block="6">- Show JSON.</replace>', "broken-fence", "stays"),
        ('<insert after="4">```\nopen</insert>', "broken-fence", "close"),
        ('<insert after="9">~~~\nopen</insert>', "broken-fence", "close"),
        ('<delete block="10"/>', "unmatched", "block 10"),
        ('<replace block="0">x</replace>', "unmatched", "block 0"),
        ('<replace block="4">Be', "malformed", "</replace>"),
        ('<insert after="N">x</insert>', "malformed", "number"),
        (PROMPT + "\nOne more rule.", "malformed", "repeats"),
    ],
)
def test_a_refused_edit_names_its_cause(proposal, cause, detail):
    with pytest.raises(ProposalRefused) as refusal:
        edit(document(PROMPT), proposal)
    assert refusal.value.cause == cause
    assert detail in refusal.value.detail


@pytest.mark.parametrize("field", ["${HOME}", "{0}", "{price:.2f}", "{{ a | upper }}", "{a.b}"])
def test_fields_of_other_template_engines_survive(field):
    with pytest.raises(ProposalRefused, match="lost-placeholder"):
        edit(document(f"Use {field}."), '<replace block="1">Use it.</replace>')


def test_an_item_may_be_reworded_around_its_fence_and_json_is_no_placeholder():
    new = '- Always show {"a": 1} or:\n  ```json\n  {"ok": true}\n  ```'
    assert new in edit(document(PROMPT), f'<replace block="6">{new}</replace>').render()


@pytest.mark.parametrize(
    "proposal",
    ["", "Be kind.", "<replace block=4>Be kind.</replace>", "<insert after=2>Be kind.</insert>"],
)
def test_what_is_there_already_is_no_edit(proposal):
    assert diff_for(document(PROMPT), proposal) is None


def test_a_lock_holds_against_a_state_made_by_other_means():
    seed = document(PROMPT)
    with pytest.raises(ProposalRefused, match="locked"):
        seed.with_state({**seed.state, "9": "Share."}).validate()


def test_a_phrase_locks_its_block_and_a_heading_its_section():
    text = "# A\n\nOne\ntwo.\n\n## B\n\nThree.\n\n### C\n\nFour.\n\n## D\n\nFive.\n"
    seed = document(text, lock=["## B", "One two"])
    assert seed.strategy.show(seed.state) == (
        "[1] # A\n\n[2 locked] One\ntwo.\n\n[3 locked] ## B\n\nThree.\n\n### C\n\nFour."
        "\n\n[4] ## D\n\n[5] Five."
    )


def test_a_lock_comment_in_code_is_only_text():
    assert blocks("Write `<!-- lock -->` first.") == ["Write `<!-- lock -->` first."]
    assert blocks("```\n<!-- lock -->\n```\n\nA.") == ["```\n<!-- lock -->\n```", "A."]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("A.\n<!-- lock -->\nB.", {}, "line 2: this lock has no"),
        ("A.\n<!-- /lock -->", {}, "line 2: .* closes no lock"),
        ("<!-- lock -->\n<!-- lock -->", {}, "line 2: .* inside another"),
        ("A. <!-- lock -->", {}, "line of its own"),
        ("A.", {"lock": ["B"]}, "lock names 'B'"),
        ("A.", {"lock": "A"}, "list of phrases"),
        ("A.", {"lock": [" "]}, "list of phrases"),
        ("A.", {"max_chars": 0}, "max_chars"),
    ],
)
def test_a_lock_or_cap_that_cannot_hold_is_an_error(text, options, message):
    with pytest.raises(ConfigError, match=message):
        document(text, **options)


MARGINS = st.sampled_from(["", "", " ", "    ", "- ", "> ", "1. "])
BODIES = st.sampled_from(["", "", "```", "````", "~~~", "```py", "``` a`b", "text", "a ``` b"])


@given(st.lists(st.tuples(MARGINS, BODIES).map("".join), max_size=12).map("\n".join))
@settings(max_examples=300, deadline=None)
def test_a_fence_counts_as_open_exactly_when_a_parse_of_the_whole_text_says_so(added):
    seed = document("Begin.\n")
    edited = seed.with_state({**seed.state, "1.5": added})
    whole = f"{edited.render().rstrip()}\n\nThe end."
    if MarkdownIt("commonmark").disable("code").parse(whole)[-1].type == "fence":
        with pytest.raises(ProposalRefused, match="broken-fence"):
            edited.validate()
    else:
        edited.validate()


def whole(text):
    return f"<whole-document>\n{text}\n</whole-document>"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Be kind.", "Be kind and brief."),
        ("Be kind.\n", ""),
        ("- Sign off.", "- Thank them.\n- Sign off politely."),
        ("- Sign off.\n", "- Sign off.\n\n## Tone\n\nBe calm.\nBe clear.\n"),
        ("<!-- /lock -->\n", "<!-- /lock -->\n\n1. One.\n2. Two.\n"),
    ],
)
def test_a_whole_new_text_becomes_edits_to_the_blocks_that_changed(old, new, newline):
    seed, text = document(PROMPT.replace("\n", newline)), PROMPT.replace(old, new)
    edited = edit(seed, whole(text))
    assert edited.render() == text.replace("\n", newline)
    assert seed.diff(edited).size() <= 2
    assert edited.state["_source"] == seed.state["_source"]


def test_a_whole_new_text_leaves_the_bytes_of_what_it_repeats():
    seed = document("\ufeffOne.  \r\n\r\n\r\n1. a b \r\n2. c d\r\n\r\n# End", lock=["# End"])
    edited = edit(seed, whole("One.\n\n1. a b\n1. new\n2. c d e\n\n# End\n\nMore."))
    assert edited.render() == (
        "\ufeffOne.  \r\n\r\n\r\n1. a b \r\n2. new\r\n3. c d e\r\n\r\n# End\r\n\r\nMore."
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Never guess.", "Guess.", "locked"),
        ("name: support", "name: other", "locked"),
        ("- not an item\n", "", "locked"),
        ("Be kind.", "<!-- lock -->", "locked"),
        ('{"ok": true}', "{}", "broken-fence"),
        ("{question}", "it", "lost-placeholder"),
        ("Be kind.", "Be {tone}.", "new-placeholder"),
    ],
)
def test_a_whole_new_text_obeys_the_rules_of_any_edit(old, new, cause):
    with pytest.raises(ProposalRefused) as refusal:
        edit(document(PROMPT), whole(PROMPT.replace(old, new)))
    assert refusal.value.cause == cause
