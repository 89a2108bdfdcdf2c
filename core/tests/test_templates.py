import pytest

from agentdescent import ProposalRefused
from agentdescent.templates import check_template, template_fields

BROKEN = [
    ("Greet {{- name -}}.", "Greet {{- name }.", "lost-placeholder"),
    ("Say {{ .Prompt }} twice.", "Say {{ Prompt }} twice.", "lost-placeholder"),
    ("Say {{ 'hi' if a else 'bye' }}.", "Say hi.", "lost-placeholder"),
    ("Fix $ARGUMENTS now.", "Fix the arguments now.", "lost-placeholder"),
    ("Fix $ARGUMENTS now.", "Fix $ARGUMENTS_LIST now.", "lost-placeholder"),
    ("Go to ${HOME:-/tmp}.", "Go home.", "lost-placeholder"),
    ("Show {{{body}}} and {{> footer}}.", "Show {{body}} and {{> footer}}.", "lost-placeholder"),
    ("{{#if a}}Be kind.{{/if}}", "{{#if a}}Be kind.", "locked"),
    ("{{if .A}}Be kind.{{end}}", "{{end}}Be kind.{{if .A}}", "locked"),
    ("{% if n % 2 %}Odd.{% endif %}", "{% if n %}Odd.{% endif %}", "locked"),
    ("{%- for a in\n  b -%}x{% endfor %}", "x{% endfor %}", "locked"),
    ("Greet {{ name }}.", "Greet {{ name }}, as in {{ and so on.", "braces"),
    ("Translate {text}.", "Translate {text}. End with }.", "braces"),
    ("Translate {0!r:>9}.", 'Translate {0!r:>9} as {"a": 1}.', "braces"),
    ('Give {{"a": {text}}}.', 'Give {{"a": {text}}}, or {}.', "braces"),
]
SOUND = [
    ("Be brief.", 'Reply as {"a": 1}, or with {{ or %}.'),
    ("It costs $5, where $abc$ is a formula.", "It is cheap."),
    ("Greet {{- name -}}.", 'Warmly greet {{- name -}} with {"a": {"b": 1}}.'),
    ('Give {{"a": 1}} for {text}.', 'Give {{"b": 2}} for {text}.'),
    ('Give {"a": 1} for {text}.', 'Give {"b": 2} for {text}.'),
    ("Translate {text}.", 'Translate {text} as {{"a": 1}}.'),
    (r"End with \boxed{answer}.", r"End with \boxed{answer}, never with \boxed{}."),
    (r"Write \frac{1}{2}.", r'Write \frac{1}{2} in {"a": 1}.'),
    ("Fix $ARGUMENTS.", "Mend $ARGUMENTS under $HOME."),
    ("{% if n % 2 %}Odd.{% endif %}", "{% if n % 2 %}It is 50% odd.{% endif %}"),
]


@pytest.mark.parametrize(("seed", "text", "cause"), BROKEN)
def test_an_edit_that_breaks_a_template_is_refused(seed, text, cause):
    with pytest.raises(ProposalRefused) as refusal:
        check_template(seed, text)
    assert refusal.value.cause == cause


@pytest.mark.parametrize(("seed", "text"), SOUND)
def test_an_edit_to_the_words_around_a_template_is_taken(seed, text):
    assert check_template(seed, text) is None


def test_fields_are_given_as_written():
    text = '{a} ${B} {{- c.d -}} {{/if}} {"e": 1}'
    assert template_fields(text) == {"{a}", "${B}", "{{- c.d -}}"}
