"""What an optimizer stores beside its result, which a run that is killed shows too."""

import pytest

from agentdescent import ContractError, EditEvidence, evolve, open_run
from support.scripted import knowing, scripted_options


def keep(name, *topics):
    return lambda run: run.keep_alternative(name, knowing(run, *topics), f"why {name}")


def commit(*topics):
    return lambda run: run.commit(knowing(run, *topics), "learnt")


def drop(name):
    return lambda run: run.keep_alternative(name, None, "")


@pytest.mark.parametrize("split", [{}, {"held_out_frac": 0.5}], ids=["pooled", "split"])
def test_the_last_of_each_name_is_stored_unless_it_was_removed_or_is_the_result(tmp_path, split):
    steps = (keep("a", 0), keep("a", 1), keep("b", 2), drop("b"), drop("c"), keep("same", 3))
    result = evolve(**scripted_options(*steps, finalize=commit(3), run_dir=tmp_path, **split))
    (name, kept), *others = result.alternatives.items()
    assert (name, kept.state, kept.reason, others) == ("a", {"1": "topic-1"}, "why a", [])
    assert "topic-1" in kept.rendered
    assert open_run(tmp_path).result.alternatives == result.alternatives


@pytest.mark.parametrize("arguments", [("", None, "why"), ("name", "some text", "why")])
def test_a_wrong_alternative_is_refused(arguments):
    with pytest.raises(ContractError, match="an alternative"):
        evolve(**scripted_options(lambda run: run.keep_alternative(*arguments)))


def test_the_best_so_far_has_them_all_after_each_round(tmp_path):
    seen, line = [], EditEvidence("0", "topic-0", True, "kept: it helps")

    def note(run):
        run.explain([line])
        run.score_on(run.train[:7])

    steps = (keep("a", 0), note, commit(0), keep("b", 1), drop("b"))
    options = scripted_options(*steps, run_dir=tmp_path)
    evolve(**options, on_round=lambda _: seen.append(open_run(tmp_path).result))
    assert [list(best.alternatives) for best in seen[:5]] == [["a"], ["a"], [], ["b"], []]
    assert [best.scored_on for best in seen[:3]] == [24, 7, 7]
    assert [best.explanation for best in seen[:3]] == [[], [line], [line]]
    assert all(best.pooled and best.stop_reason == "running" for best in seen)


def test_the_best_so_far_lists_the_rows_that_were_flagged(tmp_path):
    def ask(run):
        run.propose(run.seed, run.rollouts(run.seed, run.train[:1]).result()).result()

    seen, reflector = [], lambda _: '<wrong-label task="1">it is mislabelled</wrong-label>'
    options = scripted_options(ask, propose=None, reflector=reflector, run_dir=tmp_path)
    result = evolve(**options, on_round=lambda _: seen.append(open_run(tmp_path).result))
    assert seen[0].flagged == result.flagged
    assert list(result.flagged.values()) == ["it is mislabelled"]


def test_an_explanation_that_has_not_changed_is_not_read_again(tmp_path):
    reads = []

    class Watched(EditEvidence):
        def __getattribute__(self, name):
            reads.append(name)
            return super().__getattribute__(name)

    counts, lines = [], [Watched(str(n), "text", False, "idle: no effect") for n in range(20)]

    def step(topic):
        return lambda run: (run.explain(lines), commit(topic)(run), keep("a", topic + 1)(run))

    options = scripted_options(*map(step, range(4)), run_dir=tmp_path)
    evolve(**options, on_round=lambda _: counts.append(len(reads)))
    assert counts[0] == counts[-1] > 0
