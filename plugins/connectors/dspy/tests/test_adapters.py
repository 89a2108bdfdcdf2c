"""Adapters built on the real `gepa` package."""

import pytest
from gepa.adapters.default_adapter.default_adapter import DefaultAdapter
from gepa.core.adapter import EvaluationBatch, GEPAAdapter

from agentdescent import ConfigError
from agentdescent_dspy import optimize


def items(split, count):
    return [
        {"input": f"{split} word{i}", "answer": f"WORD{i}", "additional_context": {}}
        for i in range(count)
    ]


def model(messages):
    system, question = (message["content"] for message in messages)
    return question.upper() if "capitals" in system else question


def test_gepas_own_adapter_improves_from_its_own_feedback():
    prompts = []

    def reflect(prompt):
        prompts.append(prompt)
        return "```\nRepeat it in capitals.\n```"

    result = optimize(
        {"system": "Repeat it."},
        items("train", 6),
        items("val", 5),
        testset=items("test", 8),
        adapter=DefaultAdapter(model=model),
        reflection_lm=reflect,
        rounds=2,
    )
    assert result.state == {"system": "Repeat it in capitals."}
    assert result.test.gain == 1
    assert "Generated Outputs" in prompts[0] and "val word" not in prompts[0]


class Remembering(GEPAAdapter):
    def evaluate(self, batch, candidate, capture_traces=False):
        scores = [sum(str(n % 2) in text for text in candidate.values()) / 2 for n in batch]
        return EvaluationBatch(scores, scores, list(batch) if capture_traces else None)

    def make_reflective_dataset(self, candidate, evaluated, components):
        return {name: [{"kind": n % 2} for n in evaluated.trajectories] for name in components}

    def propose_new_texts(self, candidate, dataset, components):
        return {n: candidate[n] + "".join(str(r["kind"]) for r in dataset[n]) for n in components}


@pytest.mark.parametrize("aggregator", ["gepa", "pipeline"])
def test_an_adapters_own_proposer_edits_each_component(aggregator):
    seed, train, val = {"a": "a", "b": "b"}, list(range(12)), list(range(12, 20))
    result = optimize(seed, train, val, adapter=Remembering(), aggregator=aggregator, rounds=20)
    assert (result.seed_reward, result.final_reward) == (0, 1)


def test_a_reflector_that_would_be_idle_is_refused():
    with pytest.raises(ConfigError, match="remove reflection_lm"):
        optimize({"a": "a"}, list(range(9)), adapter=Remembering(), reflection_lm=str)
