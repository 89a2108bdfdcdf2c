import json
import re
import shutil
import sys

import pytest
import tomli_w

from agentdescent import ConfigError, Policies, Task, evaluate, evolve
from agentdescent_files import Description, read_directory
from agentdescent_triggering import TriggerScorer, TriggerSolver
from support.cli import cli
from support.server import ModelServer

SKILLS = {"pdf": "Handles forms and sheets.", "excel": "Handles charts."}
CASES = [
    Task("hit", "forms", expected=True),
    Task("miss", "scans", expected=True),
    Task("false", "sheets", expected="FALSE"),
    Task("rival", "charts", expected=False),
]
# It loads a skill whose description holds the request, and does what the skill says.
AGENT = """\
import glob, sys, time
request = sys.stdin.read()
if request == "crash": sys.exit(3)
if request == "hang": time.sleep(60)
texts = [open(path).read() for path in glob.glob(".agent/skills/*/SKILL.md")]
assert len(texts) == 2
chosen = [text for text in texts if request in text.split("---")[1]]
print(chosen[0].split()[-1] if chosen else "The skills pdf and excel are of no use here.")
"""


@pytest.fixture
def skills(tmp_path):
    for name, text in SKILLS.items():
        (tmp_path / "skills" / name).mkdir(parents=True)
        front = f"---\nname: {name}\ndescription: {text}\n---\n"
        (tmp_path / "skills" / name / "SKILL.md").write_text(front + "Do the {work}.\n")
    return tmp_path / "skills"


def chat(prompt):
    topic = re.search(r"<request>\n(\w+)", prompt)[1]
    fitting = re.findall(rf"^- (\S+): .*{topic}", prompt, re.MULTILINE)
    return f"`{max(fitting)}`" if fitting else "None."


class WordOverlap:
    def similarities(self, text, others):
        return [float(text in other) for other in others]


def measure(skills, tasks=CASES, model=None, **options):
    solver = TriggerSolver(model, **{"rivals": [skills], **options})
    strategy = Description(skills / "pdf")
    return evaluate(tasks, TriggerScorer(), run=solver, strategy=strategy, retries=0)


def agent(**options):
    return {"command": [sys.executable, "-ISc", AGENT], "skill_path": ".agent/skills", **options}


@pytest.mark.parametrize(
    "chooser", [{"model": chat}, {"model": WordOverlap(), "min_similarity": 0.5}, agent()]
)
def test_every_chooser_gives_missed_and_false_triggers_apart(skills, chooser):
    done = measure(skills, **chooser)
    assert {
        r.task.id: (r.output, dict(r.metrics).get("missed"), r.reward) for r in done.rollouts
    } == {
        "hit": ("triggered", 0, 1),
        "miss": ("not triggered: it chose no skill", 1, 0),
        "false": ("triggered", None, 0),
        "rival": ("not triggered: it chose excel", None, 1),
    }
    assert [(done.metrics[m].mean, done.metrics[m].n) for m in ("missed", "false_trigger")] == [
        (0.5, 2)
    ] * 2
    assert done.calls == 4


def test_an_agent_that_fails_or_times_out_is_unmeasured(skills):
    broken = [Task(word, word, expected=False) for word in ("crash", "hang")]
    done = measure(skills, [CASES[0], *broken], **agent(timeout=2))
    assert ([rollout.task.id for rollout in done.rollouts], done.unmeasured) == (["hit"], 2)
    assert "false_trigger" not in done.metrics


def test_a_reply_that_names_no_choice_is_unmeasured(skills):
    def vague(prompt):
        return "Either pdf or excel might do." if "\nscans" in prompt else chat(prompt)

    done = measure(skills, model=vague)
    assert (done.unmeasured, done.metrics["missed"].mean) == (1, 0)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "needs a model or a command"),
        ({"model": WordOverlap(), "rivals": []}, "name some rivals"),
        ({"model": chat, "rivals": ["nowhere"]}, "holds no skill"),
        ({"model": chat, "rivals": "skills"}, "list of folders"),
        ({"model": chat, "min_similarity": 0.5}, "for the router"),
        ({"model": chat, "timeout": 5}, "no effect without a command"),
        ({"command": ["true"]}, "needs skill_path"),
        (agent(skill_path="~/skills"), "inside the workspace"),
        ({"model": chat, "tasks": [Task("t", "forms", expected="pdf")]}, "true or false"),
    ],
)
def test_what_cannot_work_is_refused_before_any_call(skills, options, cause):
    with pytest.raises(ConfigError, match=cause):
        measure(skills, **options)


def test_a_description_is_improved_and_applied_from_the_command_line(skills, tmp_path):
    def reply(request):
        if "<request>" in request.prompt:
            return chat(request.prompt)
        assert "Do the" not in request.prompt and "{work}" not in request.prompt
        return '<replace block="1">Handles forms.</replace><insert after="1">Reads scans.</insert>'

    topics = {"forms": True, "scans": True, "sheets": False, "charts": False}
    cases = [{"query": f"{t} {n}", "should_trigger": topics[t]} for n in range(8) for t in topics]
    (tmp_path / "cases.json").write_text(json.dumps(cases))
    before = read_directory(skills)
    with ModelServer(reply) as server:
        config = {
            "data": {"path": "cases.json", "input": "query", "expected": "should_trigger"},
            "artifact": {"directory": "skills/pdf", "strategy": "description"},
            "solver": {"name": "trigger", "rivals": ["skills"]},
            "model": {"name": "m", "base_url": server.url},
            "score": {"name": "trigger"},
            "constraints": {"false_trigger": {"max": "seed"}},
            "run": {"max_calls": 120},
        }
        (tmp_path / "trigger.toml").write_text(tomli_w.dumps(config))
        shown = cli("run", tmp_path / "trigger.toml").out
    assert "missed" in shown and "false_trigger" in shown
    cli("apply", tmp_path / "runs/trigger")
    improved = before["pdf/SKILL.md"].replace("forms and sheets.", "forms. Reads scans.")
    after = read_directory(skills)
    assert {path: after[path] for path in before} == before | {"pdf/SKILL.md": improved}


def test_the_backup_that_apply_leaves_beside_a_skill_is_no_rival(skills):
    before = TriggerSolver(chat, rivals=[skills]).identity
    for name in ("pdf.bak", "pdf.bak2"):
        shutil.copytree(skills / "pdf", skills / name)
    assert TriggerSolver(chat, rivals=[skills]).identity == before


def test_an_applied_description_is_not_paid_for_again(skills, tmp_path):
    def run(**options):
        return evolve(
            CASES,
            TriggerScorer(),
            run=TriggerSolver(chat, rivals=[skills]),
            strategy=Description(skills / "pdf"),
            propose=lambda *_: '<replace block="1">Handles forms and scans.</replace>',
            held_out=[Task("held", "scans again", expected=True)],
            policies=Policies(aggregator="pipeline", acceptance="strict"),
            **options,
        )

    first = run(run_dir=tmp_path / "first", rounds=2)
    assert first.final_reward > first.seed_reward
    (skills / "pdf/SKILL.md").write_text(first.state["SKILL.md"])
    second = run(reuse=tmp_path / "first", rounds=0)
    assert (second.seed_reward, second.calls) == (1, 0)
