"""The strategy in whole runs, with a scripted reflector."""

import pytest

from agentdescent import ConfigError, Policies, Task, UnusableReply, evolve

TASKS = [Task(str(n), f"Question {n}", {"text": f"Question {n}"}) for n in range(20)]


class Script:
    """A solver that is right under a text that says `brief`, and a reflector with one reply."""

    def __init__(self, reply):
        self.reply, self.requests, self.texts = reply, [], set()

    def solve(self, text, task):
        self.texts.add(str(text))
        return "brief" in text

    def reflect(self, request):
        self.requests.append(request)
        return self.reply(request) if callable(self.reply) else self.reply

    def run(self, seed, tasks=TASKS, **options):
        options = {"strategy": "document", "rounds": 1, "initial_state": seed} | options
        return evolve(
            tasks, lambda task, output: output, run=self.solve, reflector=self.reflect, **options
        )


@pytest.mark.parametrize("asynchronous", [False, True])
def test_the_edits_of_one_reply_are_judged_apart(asynchronous):
    seed = "\ufeff---\r\nid: 1\r\n---\r\n\r\n- Be kind.  \r\n- Ramble.\r\n\r\n\r\nThe end"
    reply = 'So:\n<delete block="1"/>\n<delete block="3"/>\n<insert after="2">- Be brief.</insert>'
    result = Script(reply).run(seed, asynchronous=asynchronous)
    assert result.seed_rendered == seed
    assert result.rendered == seed.replace("Ramble", "Be brief")
    assert "locked" in result.problems


def test_a_fenced_reply_loses_its_outer_fence_only():
    result = Script("````markdown\nBe brief.\n\n```json\n{}\n```\n````").run("Help.\n")
    assert result.rendered == "Help.\n\nBe brief.\n\n```json\n{}\n```\n"


@pytest.mark.parametrize(
    ("reply", "cause", "detail"),
    [
        ("<think>Perhaps I", "cut-off", ""),
        ('<insert after="1">Be brief, and', "malformed", "</insert>"),
        ('<replace block="1">Translate well</replace>', "lost-placeholder", "{text}"),
        ('<replace block="2">Be brief.</replace>', "unmatched", "block 2"),
        ('<replace block="1">Translate {text}</replace>', "no-change", ""),
        (f'<insert after="1">{"brief " * 150}</insert>', "oversized", "200"),
    ],
)
def test_a_faulty_reply_is_counted_and_never_evaluated(reply, cause, detail):
    script = Script(reply)
    result = script.run("Translate {text}", strategy={"name": "document", "max_chars": 200})
    ((counted, problem),) = result.problems.items()
    assert counted.endswith(cause)
    assert detail in problem.example
    assert script.texts == {"Translate {text}"}
    assert "200 characters" in script.requests[0]


def test_the_cap_holds_for_edits_that_fit_only_apart():
    reply = "".join(f'<insert after="1">brief {letter * 20}</insert>' for letter in "ab")
    result = Script(reply).run("Help.", strategy={"name": "document", "max_chars": 40})
    assert len(result.rendered) <= 40


def test_the_reflector_sees_and_can_rewrite_the_middle_of_a_long_prompt():
    seed = "".join(f"Rule number {n}.\n" for n in range(1, 301))
    script = Script('<replace block="150">Be brief.</replace>')
    assert script.run(seed).rendered == seed.replace("Rule number 150.", "Be brief.")
    assert "[150] Rule number 150." in script.requests[0]


def test_overlong_rollouts_are_cut_and_the_document_is_not():
    def reply(request):
        if len(request) > 50_000:
            raise UnusableReply("context-overflow")
        return "Be brief."

    script = Script(reply)
    tasks = [Task(str(n), f"{n} " + "x" * 100_000) for n in range(10)]
    assert script.run("Help.", tasks).final_reward == 1
    assert "characters cut" in script.requests[-1]
    assert "[1] Help." in script.requests[-1]


def test_an_edit_that_quotes_a_training_task_is_flagged():
    question = "what is the fee for sending money abroad on a weekend"
    tasks = [Task(str(n), f"{question} {n}") for n in range(10)]
    result = Script(f"Be brief. If asked {question}, say 2%.").run("Help.", tasks)
    assert [result.state[key][:9] for key in result.memorized] == ["Be brief."]


def test_reflective_fusion_merges_two_rewrites_of_one_block():
    def reply(request):
        if "<CURRENT>\nHelp.\n</CURRENT>" in request:
            return "Help, kind and brief."
        return '<replace block="2">Help, kind.</replace><replace block="2">Help, fast.</replace>'

    result = Script(reply).run("# Job\n\nHelp.\n", policies=Policies(fusion="reflective"))
    assert result.rendered == "# Job\n\nHelp, kind and brief.\n"


@pytest.mark.parametrize(
    ("seed", "options", "message"),
    [
        ("Help.", {"lock": ["Safety"]}, "Safety"),
        ("Help.", {"max_chars": 3}, "cap of 3"),
        ({"value": "Help."}, {}, "as text"),
    ],
)
def test_a_seed_that_cannot_work_is_refused_before_any_call(seed, options, message):
    script = Script("")
    with pytest.raises(ConfigError, match=message):
        script.run(seed, strategy={"name": "document", **options})
    assert not script.texts
