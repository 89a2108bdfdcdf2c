"""Replies and proposals that cannot be taken as they come."""

from agentdescent import AppendRules, KeyedRules, SingleSlot, Task, UnusableReply, evolve
from support import quiz
from support.quiz import Counted, options


def reflecting(reply, **changes):
    """A run whose reflector is `reply`, with the texts that were run and the prompts sent."""
    run, reflector = Counted(quiz.solve), Counted(reply if callable(reply) else lambda _: reply)
    result = evolve(**options(run=run, propose=None, reflector=reflector, rounds=2, **changes))
    return result, {text for text, _ in run.calls}, [prompt for (prompt,) in reflector.calls]


def test_an_outer_fence_goes_and_an_inner_one_stays():
    inner = "Be brief on topic-0.\n```python\nx = 1\n```"
    result, _, _ = reflecting(f"```markdown\n{inner}\n```", strategy=SingleSlot())
    assert result.rendered == inner


def test_a_proposal_cut_off_in_its_reasoning_is_counted_and_never_evaluated():
    result, texts, prompts = reflecting("<think>Perhaps I should mind topic-0")
    assert texts == {result.seed_rendered}
    assert result.problems["reflector-cut-off"].count == len(prompts)


def test_a_solvers_reasoning_is_not_its_answer():
    result = evolve(**options(run=lambda text, task: "<think>2+2</think>right", rounds=1))
    assert result.seed_reward == 1


def test_an_empty_answer_is_counted_by_its_cause():
    result = evolve(**options(run=lambda text, task: None if "3" in task.id else "right", rounds=0))
    assert result.seed_reward == 11 / 12
    assert result.problems["solver-empty"].count == 1


def test_a_rewrite_that_loses_a_placeholder_is_refused_by_name():
    result, texts, prompts = reflecting("Translate well", strategy=SingleSlot("Translate {text}"))
    assert texts == {"Translate {text}"}
    assert "{text}" in result.problems["lost-placeholder"].example
    assert "Keep these placeholders as they are: {text}" in prompts[0]


def test_braces_in_data_reach_the_solver_and_the_reflector_unchanged():
    data = '{"a": "{text}", "b": "{input}"} '
    sent = []

    def run(rendered, task):
        sent.append(rendered.messages(task)[-1]["content"])
        return "wrong"

    reflector = Counted(lambda prompt: "Translate it: {input}")
    tasks = [Task(str(i), data + str(i)) for i in range(4)]
    evolve(tasks, quiz.reward, run=run, reflector=reflector, strategy=SingleSlot("Do {input}"))
    assert f"Do {data}0" in sent
    assert all(data in prompt for (prompt,) in reflector.calls)


def test_the_reflector_sees_the_middle_of_a_long_prompt():
    seed = "\n".join(f"Line {number} of the prompt." for number in range(300))
    _, _, prompts = reflecting("Mind topic-0.", initial_state=seed)
    assert seed in prompts[0]


def test_rollouts_too_long_for_the_reflector_are_cut_and_marked():
    def reply(prompt):
        if len(prompt) > 20_000:
            raise UnusableReply("context-overflow", "too long")
        return "Mind topic-0."

    long = [Task(t.id, "x" * 100_000 + t.prompt, expected="right") for t in quiz.questions(8)]
    result, _, prompts = reflecting(reply, tasks=long)
    assert "topic-0" in result.rendered
    assert "characters cut" in prompts[-1]


def test_a_proposal_over_the_cap_is_refused_and_the_reflector_was_told():
    result, texts, prompts = reflecting("topic-0 " * 112, strategy=AppendRules(max_chars=200))
    assert texts == {result.seed_rendered}
    assert "200" in result.problems["oversized"].example
    assert "200 characters" in prompts[0]


def test_a_rule_that_quotes_a_training_example_is_flagged():
    words = "please could you tell me why my brand new card was on"
    tasks = [Task(f"t{i}", f"{words} day {i} topic-{i % 6}", expected="right") for i in range(8)]
    result = evolve(
        **options(tasks=tasks, propose=lambda text, task, *_: f"'{task.prompt}' means right")
    )
    assert result.state and result.memorized.keys() == result.state.keys()
    assert not evolve(**options(tasks=tasks)).memorized


def test_odd_labels_keep_their_keys():
    labels = ["reverted_card_payment?", "Refund_not_showing_up"]

    def propose(rendered, task, output, reward):
        number = int(task.prompt[-1]) % 2
        return f"{labels[number]}: topic-{number}"

    result = evolve(**options(propose=propose, strategy=KeyedRules(labels)))
    assert result.state == {labels[0]: "topic-0", labels[1]: "topic-1"}
