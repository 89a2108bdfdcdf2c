import pytest

from agentdescent import Task, evolve

CASES = [
    ("Greet {{- x -}} warmly.", "Greet them warmly.", "lost-placeholder"),
    ("Answer {{ .Prompt }} now.", "Answer {{ .Prompt } now.", "lost-placeholder"),
    ("Fix $ARGUMENTS now.", "Fix it now.", "lost-placeholder"),
    ("Be {{#if a}}kind{{/if}} now.", "Be {{#if a}}kind now.", "locked"),
    ("Be {% if n % 2 %}odd{% endif %}.", "Be odd{% endif %}.", "locked"),
    ("Translate {text} now.", "Translate {text} and end with }.", "braces"),
]


@pytest.mark.parametrize("strategy", ["document", "single-slot"])
@pytest.mark.parametrize(("seed", "edited", "cause"), CASES)
def test_an_edit_that_breaks_a_template_is_never_run(strategy, seed, edited, cause):
    texts = set()
    reply = f'<replace block="1">{edited}</replace>' if strategy == "document" else edited
    result = evolve(
        [Task(str(n), f"Question {n}") for n in range(4)],
        lambda task, output: 0.0,
        run=lambda text, task: texts.add(str(text)) or "wrong",
        reflector=lambda prompt: reply,
        strategy=strategy,
        initial_state=seed,
        rounds=1,
        n_workers=1,
    )
    assert cause in result.problems
    assert texts == {seed}
