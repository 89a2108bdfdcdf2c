import itertools
import re

from agentdescent import PromptBreederPopulation
from support import quiz
from support.ports import Watched, fenced

SEED = "Mind topic-0. Mind topic-1. Mind topic-2. Mind topic-3. Mind topic-4."


def bred(reflector, rounds, **options):
    solver = quiz.Counted(quiz.solve)
    options = {"population_size": 2, "batch_size": 6, "crossover_rate": 0, **options}
    given = {"run": solver, "initial_state": SEED, "rounds": rounds, "max_concurrency": 1}
    return Watched(PromptBreederPopulation, options, reflector, **given), solver


def numbered():
    count = itertools.count()

    def reflector(prompt):
        return fenced(f"{'Request' if 'rewriting request' in prompt else 'Poor'} {next(count)}")

    return reflector


def texts(run):
    return [str(artifact.render()) for artifact in run.port.population]


def test_the_winner_survives_and_a_worse_child_takes_the_other_slot_with_no_held_out_gate():
    run, solver = bred(numbered(), rounds=6)
    winner, child = texts(run)
    assert winner == SEED and child not in (SEED, "Poor 0")
    assert {str(text) for text, task in solver.calls if "held-out" in task.id} == {SEED}


def test_a_duplicate_child_takes_the_slot_too():
    script = itertools.chain(["Poor"], itertools.repeat(SEED))
    run, _ = bred(lambda prompt: fenced(next(script)), rounds=1)
    assert texts(run) == [SEED, SEED]


def test_the_size_holds_and_all_nine_operators_are_drawn():
    run, _ = bred(numbered(), rounds=30, population_size=6, few_shot=2)
    reasons = [re.search(", by (.*)", decision.reason) for decision in run.result.decisions]
    assert len(run.port.population) == 6
    assert len({reason[1] for reason in reasons if reason}) == 9


def test_a_new_mutation_prompt_comes_from_a_hyper_operator_and_rewrites_the_task_prompt():
    run, _ = bred(numbered(), rounds=25)
    hyper = [n for n, prompt in enumerate(run.prompts) if "rewriting request" in prompt]
    using = [n for n, prompt in enumerate(run.prompts) if re.match(r"Request \d", prompt)]
    assert hyper and using == [n + 1 for n in hyper]


def test_crossover_copies_a_task_prompt_and_asks_no_model_to_blend():
    run, _ = bred(numbered(), rounds=1, crossover_rate=1)
    assert texts(run) == [SEED, "Poor 0"]
    assert "crossover" in run.result.decisions[0].reason
