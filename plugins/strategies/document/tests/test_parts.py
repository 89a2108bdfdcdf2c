"""Several texts at once."""

import pickle
from contextlib import nullcontext

import pytest

from agentdescent import Artifact, ConfigError, Policies, ProposalRefused, Task, evolve
from agentdescent import report_trace as trace
from agentdescent.testing import checks_for
from agentdescent_document import Parts, RenderedParts

PLANNER = "\ufeff# Plan\r\n\r\n1. Read {question}.  \r\n2. Search.\r\n\r\n"
TEXTS = {"search": "Search the web", "planner": PLANNER, "writer": "Answer {question}.\nBe kind.\n"}
TASKS = [Task(str(n), f"Question {n}", {"question": "?"}) for n in range(40)]


def edited(*proposals, texts=TEXTS, **options):
    strategy = Parts(texts, **options)
    artifact = Artifact("agent", strategy.initial(), strategy)
    for proposal in proposals:
        state = {**artifact.state, **strategy.edits(artifact.state, proposal)}
        artifact = artifact.with_state({k: v for k, v in state.items() if v is not None})
    artifact.validate()
    return artifact.render()


@pytest.mark.parametrize("text", [PLANNER, " one  line\t", "\n\nx", "a\n</part>", "<part a>\nb"])
def test_an_unedited_part_is_its_seed_even_after_pickling(text):
    texts = {"a": text, "b": text}
    rendered = edited(texts=texts)
    assert rendered.parts == texts
    copy = pickle.loads(pickle.dumps(rendered))
    assert (copy, copy.parts, copy.state) == (rendered, texts, rendered.state)
    with pytest.raises(TypeError):
        rendered.parts["a"] = "other"


def test_each_block_is_shown_with_its_part():
    strategy = Parts({"tool": "Look up.", "plan": "# Plan\n\nThink.\n"}, lock={"plan": ["Think"]})
    assert strategy.show(strategy.initial()) == (
        "<part plan>\n[plan.1] # Plan\n\n[plan.2 locked] Think.\n</part>\n\n"
        "<part tool>\n[tool.1] Look up.\n</part>"
    )


def test_one_proposal_edits_several_parts_by_the_labels_shown():
    rendered = edited(
        '<insert after="planner.2">2. Think.</insert><delete block="writer.2"/>'
        "<replace block='[planner:3]'>[planner.3] 2. Look.</replace>"
        "<insert after=writer.0>Hello.</insert>"
    )
    assert rendered.parts == {
        "planner": PLANNER.replace("2. Search.", "2. Think.\r\n3. Look."),
        "search": "Search the web",
        "writer": "Hello.\n\nAnswer {question}.\n",
    }


@pytest.mark.parametrize(
    ("proposal", "text"),
    [
        ('<insert after="search.1">- Use ISO dates.\n</insert>', "Search the web. Use ISO dates."),
        ('<insert after="search.0">1. Fast</insert>', "Fast. Search the web"),
        (
            '<replace block="search.1">\n* Find\n  pages\n* Not news\n</replace>',
            "Find pages. Not news",
        ),
    ],
)
def test_one_line_stays_one_clean_line(proposal, text):
    assert edited(proposal).parts["search"] == text


@pytest.mark.parametrize(
    ("proposal", "cause", "detail"),
    [
        ('<replace block="1">Hi.</replace>', "malformed", '"planner.1"'),
        ("Be brief.", "malformed", "no edit"),
        ("<whole-document>Hi.</whole-document>", "malformed", "no edit"),
        ('<delete block="critic.1"/>', "unmatched", "only planner, search, writer"),
        ('<delete block="search.2"/>', "unmatched", "in search, there is no block 2"),
        ('<delete block="search.1"/>', "empty-part", "in search"),
        ('<delete block="writer.1"/>', "lost-placeholder", "in writer"),
        ('<insert after="search.1">For {question}.</insert>', "new-placeholder", "in search"),
        ('<insert after="search.1">```\nx\n```</insert>', "malformed", "fenced"),
        ('<insert after="writer.1">See <part search>.</insert>', "malformed", "tags"),
        ('<delete block="writer.2"/>', "locked", "in writer"),
    ],
)
def test_a_faulty_edit_is_refused(proposal, cause, detail):
    with pytest.raises(ProposalRefused) as refusal:
        edited(proposal, lock={"writer": ["kind"]})
    assert refusal.value.cause == cause
    assert detail in refusal.value.detail


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs texts"),
        ({"texts": {}}, "a text for each part"),
        ({"texts": {"a.b": "x"}}, "only letters"),
        ({"texts": {"a": 1}}, "text"),
        ({"texts": {"a": " \n"}}, "part a is empty"),
        ({"texts": {"a": "x\n</part>\n\n<part b>\ny"}}, "between two parts"),
        ({"texts": {"a": "x"}, "lock": {"b": ["x"]}}, "the parts are a"),
        ({"texts": {"a": "x"}, "lock": {"a": ["y"]}}, "part a: lock names 'y'"),
        ({"texts": {"a": "x"}, "lock": ["x"]}, "lock"),
    ],
)
def test_bad_options_are_refused_before_any_call(options, message):
    with pytest.raises(ConfigError, match=message):
        evolve(TASKS, max, run=max, reflector=max, strategy={"name": "parts", **options})


@pytest.mark.parametrize("aggregator", ["credit", "pipeline", "gepa"])
def test_a_run_mends_the_part_that_the_trace_blames(aggregator):
    requests = []

    def solve(rendered, task):
        trace({"request": 1, "uses": ["search"]}, "search failed: dates must be ISO")
        return "ISO" in rendered.parts["search"]

    def reflect(request):
        requests.append(request)
        assert "dates must be ISO" in request
        return '<insert after="search.1">- Dates are ISO.</insert>'

    result = evolve(
        TASKS,
        lambda task, output: output,
        run=solve,
        reflector=reflect,
        strategy={"name": "parts", "texts": TEXTS},
        policies=Policies(aggregator=aggregator),
        max_calls=300,
    )
    mended = TEXTS | {"search": "Search the web. Dates are ISO."}
    assert RenderedParts(result.rendered).parts == mended
    assert [key.split("/")[0] for key in result.state.keys() - result.seed_state] == ["search"]
    assert all("[search.1] Search the web" in request for request in requests)
    assert not any("<folded>" in request for request in requests)


def test_credit_keeps_the_same_words_in_the_one_part_where_they_help():
    def solve(rendered, task):
        return ("ISO" in rendered.parts["writer"]) - ("ISO" in rendered.parts["planner"]) / 4

    reply = "".join(f'<insert after="{name}.1">Use ISO.</insert>' for name in ("planner", "writer"))
    result = evolve(
        TASKS,
        lambda task, output: 0.25 + 0.7 * output,
        run=solve,
        reflector=lambda request: reply,
        strategy=Parts(TEXTS),
        policies=Policies(aggregator="credit"),
        max_calls=400,
    )
    parts = RenderedParts(result.rendered).parts
    assert "Use ISO." in parts["writer"]
    assert parts["planner"] == PLANNER
    assert [edit.key.split("/")[0] for edit in result.explanation if edit.kept] == ["writer"]


@pytest.mark.parametrize(
    "check",
    checks_for("strategy", proposals=['<insert after="search.1">Be brief.</insert>']),
    ids=lambda check: check.name,
)
def test_it_conforms(check):
    check({"name": "parts", "texts": TEXTS})


@pytest.mark.parametrize(
    ("seed", "added", "taken"),
    [
        ("Help {shop}.", 'Say {"a": 1}.', False),
        ("Help {shop}.", 'Say {{"a": 1}}.', True),
        ('Help {shop} with {{"b": 2}}.', 'Say {{"a": 1}}.', True),
        ("Help the shop.", 'Say {"a": 1}.', True),
    ],
)
def test_a_template_takes_no_brace_that_would_crash_format(seed, added, taken):
    parts = Parts({"main": seed})
    state = parts.initial()
    with nullcontext() if taken else pytest.raises(ProposalRefused, match="braces"):
        parts.validate(state | parts.edits(state, f'<insert after="main.1">{added}</insert>'))
