"""What the reflector is shown, and what comes of its declines, flags and repeats."""

import re
from itertools import count

import pytest
from attrs import evolve as changed

from agentdescent import (
    AcceptDecision,
    AggregatorConfig,
    AppendRules,
    BackendError,
    Diff,
    KeyedRules,
    Policies,
    SingleSlot,
    Task,
    TransientError,
    UnusableReply,
    evolve,
    open_run,
)
from support import quiz
from support.quiz import Counted, options

SUBJECTS = ["card arrival", "cash withdrawal", "refund request", "exchange rate"]
SEED = "# Routing\n\n- Route each card arrival.\n- Route each cash withdrawal.\n"
FLAG = '<wrong-label task="{}">It is about a loan.</wrong-label>'


def tickets(number, split):
    return [
        Task(
            f"{split}-{i}",
            (text := f"{split} ticket {i} about {SUBJECTS[i % 4]}"),
            {"text": text, "tier": f"{split}-tier-{i}"},
            SUBJECTS[i % 4].replace(" ", "_"),
        )
        for i in range(number)
    ]


def route(rendered, task):
    return task.expected if task.expected.replace("_", " ") in rendered else "card_arrival"


def keywords(reflector, **changes):
    given = {
        "tasks": tickets(24, "train"),
        "held_out": tickets(8, "hidden"),
        "reward": quiz.reward,
        "run": route,
        "reflector": reflector,
        "strategy": "document",
        "initial_state": SEED,
        "rounds": 6,
        "shuffle": False,
    }
    return {name: value for name, value in (given | changes).items() if value is not None}


def routing(reply, **changes):
    """A run in which two of four subjects fail, and the prompts that its reflector got."""
    reflector = Counted(reply if callable(reply) else lambda _: reply)
    result = evolve(**keywords(reflector, **changes))
    return result, [prompt for (prompt,) in reflector.calls]


def blocks(tag, prompt):
    return re.findall(rf"<{tag}(?: \d+)?>\n(.*?)\n</{tag}", prompt, re.DOTALL)


def subjects(tag, prompt):
    return [re.search(r"about (\w+ \w+)", block)[1] for block in blocks(tag, prompt)]


def useless():
    """A reflector that always has a new edit, which never helps."""
    numbers = count()
    return lambda _: f"Think of {next(numbers)}."


class Asks:
    """An optimizer that runs every task, and asks about the failures that `choose` picks."""

    def __init__(self, choose, refused=(), times=1):
        self.cards, self.could_propose = [], []
        self._choose, self._refused, self._times = choose, refused, times

    def attach(self, run):
        self._run = run

    def ingest(self, card):
        raise AssertionError("it has workers of its own")

    async def work(self, worker):
        run = self._run
        failed = [r for r in await run.rollouts(run.seed, run.train) if not r.reward]
        for _ in range(self._times):
            self.cards += await run.propose(run.seed, self._choose(failed), refused=self._refused)
            self.could_propose.append(run.can_propose)

    def step(self):
        return []

    def ask(self, reply, **changes):
        return routing(reply, aggregator_factory=lambda *_: self, n_workers=1, rounds=1, **changes)


def refunds(failed):
    return [rollout for rollout in failed if "refund" in rollout.task.prompt][:2]


def test_the_prompt_has_the_labels_the_columns_and_successes(asynchronous):
    _, prompts = routing("<no-edit/>", asynchronous=asynchronous)
    labels = '["card_arrival", "cash_withdrawal", "exchange_rate", "refund_request"]'
    assert labels in prompts[-1]
    assert {*subjects("success", prompts[-1])} <= {"card arrival", "cash withdrawal"}
    assert len(blocks("success", prompts[-1])) == 4
    numbers = re.findall(r"Input: train ticket (\d+)", prompts[-1])
    assert blocks("columns", prompts[-1]) == [f"tier: train-tier-{n}" for n in numbers] != []


def test_only_the_failures_have_the_layout_that_scripts_look_for():
    _, prompts = routing(useless())
    for mark in ("<task ", "Input: ", "Output: ", "Expected: "):
        assert prompts[-1].count(mark) == 2
    assert all(blocks(tag, prompts[-1]) for tag in ("success", "similar", "refused"))


def test_successes_are_the_nearest_and_those_with_the_label_that_was_wrongly_given():
    def solve(rendered, task):
        return "card_arrival" if task.id == "train-2" else task.expected

    _, (prompt,) = Asks(lambda failed: failed).ask("<no-edit/>", run=solve)
    assert subjects("success", prompt) == ["refund request", "card arrival"] * 2
    assert "ticket 2 " not in "".join(blocks("success", prompt))


def test_a_task_that_failed_last_time_is_no_success():
    class Breaks(Asks):
        async def work(self, worker):
            run = self._run
            await run.rollouts(run.seed, run.train)
            await run.rollouts(run.seed.with_state(run.seed.strategy.parse("x")), run.train[4:])
            await super().work(worker)

    def solve(rendered, task):
        return "wrong" if rendered == "x" else route(rendered, task)

    _, (prompt,) = Breaks(refunds).ask("<no-edit/>", run=solve)
    assert sorted(re.findall(r"Given: train ticket (\d+)", prompt)) == ["0", "1"]


def test_free_answers_are_not_listed_as_labels():
    tasks = [changed(task, expected=f"answer {task.id}") for task in tickets(24, "train")]
    _, prompts = routing("<no-edit/>", tasks=tasks)
    assert prompts and not any("these labels" in prompt for prompt in prompts)


def test_the_pipeline_adds_like_failures(asynchronous):
    _, prompts = routing(useless(), strategy=AppendRules(), asynchronous=asynchronous)
    assert subjects("similar", prompts[-1])[:2] == subjects("task", prompts[-1]) * 2


def test_the_pipeline_pays_for_none_of_the_failures_that_it_adds():
    def reply(prompt):
        return f"Think of {re.search(r'Input: train ticket ([0-9]+)', prompt)[1]}."

    added, prompts = routing(reply, strategy=AppendRules())
    alone, bare = routing(reply, strategy=AppendRules(), proposal_batch=1)
    assert blocks("similar", prompts[-1]) and not blocks("similar", bare[-1])
    assert (added.calls, added.rendered) == (alone.calls, alone.rendered)


def test_an_optimizer_with_workers_chooses_its_own_failures():
    _, (prompt,) = Asks(refunds).ask("<no-edit/>")
    assert len(blocks("task", prompt)) == 2 and not blocks("similar", prompt)


def test_groups_of_workers_trade_failures_to_have_like_ones():
    _, prompts = routing("<no-edit/>", initial_state="# Routing", n_workers=16, rounds=1)
    assert len(prompts) == 4
    assert sum(len({*subjects("task", prompt)}) for prompt in prompts) <= 6  # 12 as dealt


def test_a_users_batch_proposer_gets_its_own_workers_failures_alone():
    propose = Counted(lambda rendered, failures: [None] * len(failures))
    evolve(**keywords(None, propose_batch=propose, n_workers=8, rounds=1))
    given = sorted([rollout.task.id for rollout in failures] for _, failures in propose.calls)
    assert given == [["train-2", "train-3"], ["train-6", "train-7"]]


def test_the_gates_refusals_are_shown_and_nothing_held_out_ever_is(asynchronous):
    class Quotes:
        def accept(self, ctx):
            return AcceptDecision(False, "hidden-kind", "it broke hidden ticket 0")

    secret = [changed(task, expected=f"hidden_{task.expected}") for task in tickets(8, "hidden2")]
    given = {"policies": Policies(acceptance=Quotes()), "test": secret}
    _, prompts = routing(useless(), asynchronous=asynchronous, **given)
    assert "Edit: add «Think of 0.»\nReason: gate: the held-out score went from 0.5" in prompts[-1]
    assert not any("hidden" in prompt for prompt in prompts)


def test_an_edit_outside_the_trust_region_is_shown_as_refused():
    config = AggregatorConfig(batch_trigger=1, trust_region_chars=5)
    _, prompts = routing("Think harder.", agg_config=config, rounds=2)
    assert "«Think harder.»\nReason: oversized" in prompts[1]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ('<replace block="9">Nothing.</replace>', "unmatched"),
        ('<replace block="2">', "malformed"),
        ('<insert after="2">Greet {name}.</insert>', "new-placeholder"),
    ],
)
def test_a_reply_that_the_strategy_refused_is_shown_under_any_optimizer(reply, cause):
    _, prompts = Asks(refunds, times=2).ask(reply)
    assert not blocks("refused", prompts[0])
    assert blocks("refused", prompts[1])[0].startswith(f"Edit: {reply}\nReason: {cause}: ")


def test_an_optimizers_refusals_are_shown_in_order_and_in_bounds():
    refused = [
        (Diff("a", "artifact", {"2": "- Route no card."}), "harmful: it broke four"),
        (Diff("b", "artifact", {"3": None}), "gate: it broke 'Hidden ticket 0 about card arrival'"),
        *((Diff("c", "artifact", {"3.5": f"{n} " * 9999}), "idle: no effect") for n in range(99)),
    ]
    _, (prompt,) = Asks(refunds, refused).ask("<no-edit/>")
    first, second, *rest = blocks("refused", prompt)
    assert "«- Route no card.» in place of «- Route each card arrival.»" in first
    assert first.endswith("harmful: it broke four")
    assert "delete «- Route each cash withdrawal.»" in second and "idden" not in prompt
    assert len(rest) == 6 and len(prompt) < 10_000


def test_of_a_long_rewrite_the_changed_part_is_shown():
    lines = "".join(f"Line {number}.\n" for number in range(999))
    _, prompts = routing(
        f"{lines}Be kind.\n{lines}", strategy=SingleSlot(), initial_state=lines * 2, rounds=2
    )
    (refused,) = blocks("refused", prompts[-1])
    assert "Be kind." in refused and len(refused) < 500


@pytest.mark.parametrize(("room", "background"), [(8_000, True), (2_600, False)])
def test_a_prompt_that_is_too_long_loses_background(room, background):
    def reply(prompt):
        if len(prompt) > room:
            raise UnusableReply("context-overflow", "too long")
        return "Route each refund request."

    padded = [
        changed(task, prompt=f"{'x' * 700} {task.prompt}", meta={"notes": "y" * 50_000})
        for task in tickets(24, "train")
    ]
    result, prompts = routing(reply, tasks=padded)
    assert "refund request" in result.rendered
    assert bool(blocks("success", prompts[-1])) == background
    assert any("failures alone" in warning for warning in result.warnings) != background


STRATEGIES = ["document", AppendRules(), SingleSlot(), KeyedRules(["No edit", "tone"])]


@pytest.mark.parametrize("strategy", STRATEGIES, ids=lambda s: type(s).__name__)
@pytest.mark.parametrize(
    "reply",
    [
        "<no-edit>These are noise.</no-edit>",
        "I looked at each task.\n\n<no-edit/>",
        "```\n<no-edit>Noise\n```",
        "No edit is needed.",
        "**No changes needed** - the text covers these.",
        "The outputs are reasonable. No edit is necessary.",
        "None",
    ],
)
def test_a_declined_reply_changes_nothing(strategy, reply):
    solver = Counted(route)
    result, prompts = routing(reply, strategy=strategy, run=solver, rounds=1)
    assert {text for text, _ in solver.calls} == {result.seed_rendered} == {result.rendered}
    assert {cause: p.count for cause, p in result.problems.items()} == {"declined": len(prompts)}


@pytest.mark.parametrize(
    "rule",
    [
        "No refund request goes to the card desk.",
        "No changes are needed when a refund request is complete.",
        "No edits to a refund request are allowed.",
        "No change: that is the label for a refund request.",
        "Nothing to add means that a refund request is complete.",
        "None of the desks but billing takes a refund request.",
        "Send a refund request to billing. No further changes are needed.",
    ],
)
def test_a_rule_that_reads_like_a_decline_is_still_a_rule(rule):
    result, _ = routing(rule, strategy=AppendRules(), rounds=1)
    assert rule in result.rendered


def test_tags_that_the_text_itself_holds_survive_a_rewrite():
    seed = "If all is well, reply <no-edit/>. Route each card arrival."
    reply = f"{seed} Route each refund request."
    assert routing(reply, strategy=SingleSlot(), initial_state=seed)[0].rendered == reply


def flags_ticket_2(prompt):
    found = re.search(r"<task (\d+)>\nInput: train ticket 2 ", prompt)
    return FLAG.format(found[1]) if found else "<no-edit/>"


@pytest.mark.parametrize("strategy", STRATEGIES, ids=lambda s: type(s).__name__)
def test_a_flagged_row_is_listed_and_changes_nothing(strategy, asynchronous, tmp_path):
    solver = Counted(route)
    given = {"strategy": strategy, "asynchronous": asynchronous, "run": solver}
    result, _ = routing(flags_ticket_2, run_dir=tmp_path, **given)
    assert result.flagged == {"train-2": "It is about a loan."} == open_run(tmp_path).result.flagged
    assert {text for text, _ in solver.calls} == {result.seed_rendered}


@pytest.mark.parametrize(
    ("strategy", "reply"),
    [
        ("document", f'{FLAG.format(1)}\n<insert after="3">Be kind.</insert>'),
        ("document", f'<insert after="3">Be kind.{FLAG.format(1)}</insert><no-edit/>'),
        ("document", f"Be kind.\n{FLAG.format(1)}"),
        (AppendRules(), "Be kind.\n<wrong-label task=1>\nIt is about a loan."),
        (SingleSlot(), f"```\nBe kind.\n```\n{FLAG.format(1)}"),
        (KeyedRules(["tone"]), f"{FLAG.format(1)}\ntone: Be kind."),
    ],
)
def test_an_edit_beside_a_flag_is_for_the_other_rows(strategy, reply):
    result, _ = (asks := Asks(refunds)).ask(reply, strategy=strategy)
    (card,) = asks.cards
    assert [*card.diff.ops.values()] == ["Be kind."]
    assert [task.id for task in card.trajectory_refs] == ["train-6"]
    assert result.flagged == {"train-2": "It is about a loan."}


@pytest.mark.parametrize(
    ("reply", "cause", "flags"),
    [
        (FLAG.format(3), "unmatched-flag", 0),
        (f"Task 1 has the wrong label.\n{FLAG.format(1)}", "declined", 1),
        (f"One label here looks wrong.\n{FLAG.format(1)}", "declined", 1),
        (f"Be kind.\n{FLAG.format(1)}{FLAG.format(2)}", "all-flagged", 2),
    ],
)
def test_what_cannot_be_used_of_a_flagging_reply_is_counted(reply, cause, flags):
    result, _ = (asks := Asks(refunds)).ask(reply)
    assert ([*result.problems], len(result.flagged), asks.cards) == ([cause], flags, [])


@pytest.mark.parametrize("diverges", [False, True], ids=["replay", "restart"])
def test_a_resumed_run_has_the_same_flags(tmp_path, diverges):
    class Fickle:
        backwards = False

        def pick(self, keys, round_index):
            return keys[(-1 - round_index if self.backwards else round_index) % len(keys)]

        def record(self, task_id, score):
            pass

    def reflect(prompt):
        if broken and "ticket 10 " in "".join(blocks("task", prompt)):
            raise BackendError("the key was withdrawn")
        return flags_ticket_2(prompt) if broken else "<no-edit/>"

    broken = True
    with pytest.raises(BackendError) as stopped:
        routing(reflect, run_dir=tmp_path, policies=Policies(task_sampler=Fickle()))
    broken, Fickle.backwards = False, diverges
    result, _ = routing(reflect, run_dir=tmp_path, policies=Policies(task_sampler=Fickle()))
    assert result.flagged == stopped.value.result.flagged == {"train-2": "It is about a loan."}
    assert any("no longer replays" in warning for warning in result.warnings) == diverges


def cut_off(prompt):
    raise UnusableReply("cut-off")


@pytest.mark.parametrize(
    ("reply", "calls"),
    [
        ("<no-edit/>", 20),
        ('<delete block="9"/>', 20),
        ("- Route each card arrival.", 20),
        (cut_off, 20),
        ("Be kind.", 21),
        (FLAG.format(1), 21),
    ],
)
def test_a_reflector_with_nothing_new_is_asked_no_more(reply, calls):
    result, prompts = (asks := Asks(refunds, times=30)).ask(reply)
    assert len(prompts) == calls == asks.could_propose.index(False) + 1
    assert len(asks.cards) == calls * (reply == "Be kind.")
    assert any("nothing new in 20 calls" in warning for warning in result.warnings)


def test_one_new_edit_starts_the_count_again():
    numbers = count()
    result, prompts = Asks(refunds, times=60).ask(lambda _: f"Think of {next(numbers) // 20}.")
    assert len(prompts) == 60 and not result.warnings


def test_failed_calls_do_not_count():
    numbers = count()

    def flaky(prompt):
        if next(numbers) % 2:
            raise TransientError("busy")
        return "<no-edit/>"

    result, _ = routing(flaky, rounds=None, max_calls=500, retries=0)
    assert result.problems["declined"].count == 20 and result.problems["unmeasured"].count > 10


def test_the_pipeline_then_ends_as_converged(asynchronous):
    given = {"tasks": tickets(2000, "train"), "rounds": None, "max_calls": 2000}
    result, prompts = routing("Route each refund request.", asynchronous=asynchronous, **given)
    assert (result.stop_reason, result.final_reward) == ("converged", 0.75)
    assert 21 <= len(prompts) < 35 and result.calls < 250


def test_a_users_own_proposer_is_never_cut_off():
    propose = Counted(lambda *_: "No edit is needed.")
    result = evolve(**options(propose=propose, rounds=10))
    assert len(propose.calls) == 40 and not result.warnings and "declined" not in result.problems


def test_it_all_holds_under_credit(asynchronous):
    def reply(prompt):
        flag = flags_ticket_2(prompt).replace("<no-edit/>", "")
        edit = '<insert after="3">- Route each refund request.</insert>'
        return f"{edit}{flag}" if "<wrong-label" in flag else "<no-edit/>"

    given = {"held_out": None, "test": tickets(8, "hidden"), "rounds": None, "max_calls": 600}
    given |= {"policies": Policies(aggregator="credit"), "asynchronous": asynchronous}
    result, prompts = routing(reply, **given)
    assert result.flagged == {"train-2": "It is about a loan."}
    assert "refund request" in result.rendered and "loan" not in result.rendered
    assert any(blocks("success", prompt) and "these labels" in prompt for prompt in prompts)
    assert not any("hidden" in prompt for prompt in prompts)
