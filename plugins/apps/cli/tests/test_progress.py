"""A run's progress, as a program that started it in the background reads it."""

import json
import time

import pytest

from support import ports
from support.cli import cli, quiz_config


@pytest.mark.parametrize("optimizer", ["pipeline", "credit", "gepa", "evoskill"])
def test_progress_means_the_same_under_every_optimizer(optimizer, server, tmp_path):
    file, midway = tmp_path / "runs/quiz/progress.json", {}

    def reply(request):
        time.sleep(0.15 * (request.number == 0))  # a pace needs a report from before the pause
        give_up = time.monotonic() + 30
        while request.number >= 25 and not midway and time.monotonic() < give_up:
            now = json.loads(file.read_text()) if file.exists() else {}
            if now.get("seconds_left") is not None and now["calls"] > 25:
                midway.update(now)
            time.sleep(0.1)
        model = ports.reflect if request.body["model"] == "writer" else ports.answer
        return model(request.text)

    server.reply = reply
    config = quiz_config(
        tmp_path,
        server,
        data={"test": 4} | ({} if optimizer == "credit" else {"held_out": 6}),
        policies={"aggregator": optimizer},
        run={"max_calls": 60, "max_concurrency": 1, "asynchronous": False},
    )
    ran = cli("run", config, "--json")
    result, last = ran.json, json.loads(file.read_text())

    assert (midway["phase"], midway["calls"], midway["max_calls"]) == ("search", 26, 60)
    assert 0 < midway["cost"] < result["cost"] and midway["seconds_left"] > 0
    assert midway["seed_reward"] <= midway["best_reward"] <= result["final_reward"]
    assert (last["phase"], last["calls"], last["cost"]) == (
        "ended",
        result["calls"],
        result["cost"],
    )
    assert last["best_reward"] == result["final_reward"] > last["seed_reward"]
    assert f"best so far: {result['final_reward']:.3f} (seed 0.000" in ran.err
