"""The checks of executors, trust regions, artifacts and verifiers pass and fail as they should."""

import pickle
import uuid
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace as Has

import pytest

from agentdescent import AdaptiveTrustRegion, ConfigError
from agentdescent.testing import (
    ConformanceError,
    check_policy,
    checks_for,
    make_artifact,
    make_tasks,
    make_verifier,
)


class Remote(ThreadPoolExecutor):
    """Pickles each function, as an executor with other processes would."""

    def submit(self, function, /, *arguments):
        return super().submit(pickle.loads(pickle.dumps(function)), *arguments)

    unavailable = None

    def prepare(self, function):
        try:
            pickle.dumps(function)
        except TypeError as error:
            raise ConfigError("it cannot be sent") from error


class Trusting(Remote):
    def prepare(self, function):
        pass


class Modest(Remote):
    unavailable = "install more"


class TriesIt(Remote):
    def prepare(self, function):
        self.submit(function).result()


class LosesTheArtifact(ThreadPoolExecutor):
    def submit(self, function, /, rendered, task):
        return super().submit(function, "", task)


class Shrinks:
    ops = 8

    def admits(self, diff):
        return diff.size() <= self.ops

    def observe(self, category):
        if category == "oracle-rejected":
            self.ops //= 2


SOUND = {
    "executor": Remote,
    "trust_region": AdaptiveTrustRegion(),
    "artifact": make_artifact({"a": "know login"}),
    "verifier": make_verifier(),
}
BROKEN = [
    ("executor", "runs_a_solver", LosesTheArtifact, "in place of"),
    ("executor", "is_available_once_built", Modest, "install more"),
    ("executor", "prepares_without_calling", TriesIt, "called the function"),
    ("executor", "prepares_without_calling", Trusting, "cannot be sent"),
    ("trust_region", "admits_the_smallest_diff", Has(admits=lambda diff: None), "refused"),
    ("trust_region", "stays_open_after_any_outcome", Shrinks, "'oracle-rejected' 4 times"),
    ("artifact", "has_a_state_of_texts", Has(state="running"), "'running'"),
    ("artifact", "has_a_stable_fingerprint", lambda: Has(fingerprint=uuid.uuid4()), "the other"),
    ("artifact", "has_a_stable_fingerprint", Has(fingerprint=["a"]), r"had \['a'\]"),
    ("artifact", "renders_the_same_text", Has(render=lambda: uuid.uuid4().hex), "the other"),
    ("artifact", "scores_itself", Has(score=len), "returned 2"),
    ("artifact", "passes_its_own_validation", Has(validate=lambda: False), "returned False"),
    ("verifier", "scores_any_tasks", Has(eval_fn=lambda artifact, tasks: [1.0]), r"\[1.0\]"),
    ("verifier", "lists_its_held_out_tasks", Has(held_out=iter(make_tasks())), "iterator"),
    ("verifier", "holds_a_built_strategy", Has(strategy="files"), "'files'"),
    ("verifier", "asks_the_given_model", Has(ask=lambda model, prompt: prompt), "'hello'"),
]


@pytest.mark.parametrize(
    ("seat", "name", "subject", "seen"), BROKEN, ids=[f"{row[0]}-{row[1]}" for row in BROKEN]
)
def test_a_check_fails_the_subject_written_to_break_it(seat, name, subject, seen):
    check = next(check for check in checks_for(seat) if check.name == name)
    with pytest.raises(ConformanceError, match=f"^{name}: .* But .*{seen}"):
        check(subject)


def test_every_check_is_seen_to_fail():
    assert {check.name for seat in SOUND for check in checks_for(seat)} == {r[1] for r in BROKEN}


@pytest.mark.parametrize("seat", SOUND)
def test_every_check_applies_to_a_sound_subject_and_passes(seat):
    assert all(check(SOUND[seat]) for check in checks_for(seat))


def test_the_callers_own_executor_is_left_running():
    with ThreadPoolExecutor(1) as executor:
        check_policy("executor", executor)
        assert executor.submit(int, "7").result() == 7
