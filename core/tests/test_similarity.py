"""Which tasks read alike."""

import numpy as np
import pytest

from agentdescent import Task
from agentdescent.similarity import TaskSimilarity


def matrix(prompts, labels=None):
    labels = labels or [None] * len(prompts)
    similarity = TaskSimilarity(
        [Task(str(i), prompt, expected=labels[i]) for i, prompt in enumerate(prompts)]
    )
    return np.array([similarity.to(i) for i in range(len(prompts))])


def test_a_rare_word_counts_for_more_than_a_common_one():
    found = matrix(["my card broke", "my CARD vanished", "my loan grew", "some rate fell"])
    assert 1 > found[0, 1] > found[0, 2] > found[0, 3] == 0
    assert found == pytest.approx(found.T) and found.diagonal() == pytest.approx(1)


def test_a_shared_label_counts_for_half():
    assert matrix(["one", "two", "three"], ["a", "a", "b"])[0] == pytest.approx([1, 0.5, 0])


def test_a_long_answer_is_no_label():
    assert matrix(["one", "two", "three"], ["a" * 99, "a" * 99, "b"])[0, 1] == 0


def test_text_without_spaces_goes_by_its_characters():
    found = matrix(["我的卡丢了", "卡丢失", "汇率多少"])
    assert found[0, 1] > found[0, 2] == 0


@pytest.mark.parametrize("prompts", [["same", "same"], ["", "?"], [[], {}]])
def test_tasks_with_no_telling_word_are_like_none(prompts):
    assert not matrix(prompts).any()
