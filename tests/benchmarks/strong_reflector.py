"""A strong reflector improves a twelve-intent prompt from 200 rows, with default settings.

python -m benchmarks.strong_reflector transfers --model NAME --base-url URL [--aggregator gepa]
python -m benchmarks.strong_reflector cards --exchange DIR

The reader is that of `rules.py`. With `--exchange`, each request is written to DIR/NNN.request.txt,
and the run waits for DIR/NNN.reply.txt. Write a reply in one step, as by renaming it into place.
The same command with the same folder takes the replies that are there, and goes on.
"""

import argparse
import sys
import threading
import time
from pathlib import Path

from agentdescent import ConfigError, Policies, Task, evolve, resolve
from benchmarks.rules import Rules, bank
from benchmarks.small_cells import Cell

ROWS, CALLS = 200, 500
_POLL_SECONDS = 0.2

_HEADING = """\
# Routing {}

Send each message to the intent whose line fits it best. A line has the form `label: rule`.

"""
SEEDS = {
    "transfers": _HEADING.format("questions about transfers and top-ups")
    + """\
1. balance_not_updated_after_bank_transfer: The balance does not show a bank transfer yet.
2. beneficiary_not_allowed: The customer is not allowed to pay a beneficiary.
3. cancel_transfer: The customer wants to cancel a transfer.
4. declined_transfer: A transfer was declined.
5. failed_transfer: A transfer failed to go through.
6. pending_top_up: A top-up is still pending.
7. pending_transfer: A transfer is still pending.
8. top_up_failed: A top-up did not work.
9. top_up_reverted: A top-up was reversed or cancelled.
10. transfer_into_account: The customer asks how to transfer money into their account.
11. transfer_not_received_by_recipient: The recipient has not received the money.
12. transfer_timing: The customer asks how long a transfer takes.
""",
    "cards": _HEADING.format("questions about cards")
    + """\
1. activate_my_card: The customer wants to activate a card.
2. card_acceptance: The customer asks where the card is accepted.
3. card_arrival: A card that was sent has not arrived.
4. card_delivery_estimate: The customer asks how long delivery of a card takes.
5. card_linking: The customer wants to link a card to the app.
6. card_not_working: The card does not work.
7. compromised_card: Someone else may be using the card.
8. declined_card_payment: A card payment was declined.
9. get_physical_card: The customer asks about the PIN for a physical card.
10. getting_spare_card: The customer wants an extra card.
11. lost_or_stolen_card: The card was lost or stolen.
12. order_physical_card: The customer wants to order a physical card.
""",
}


class Exchange:
    """A reflector that anyone can play, by files."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._lock = folder, threading.Lock()
        self._taken = set()

    def __call__(self, request):
        reply = self._post(request)
        while not (reply.exists() and (text := reply.read_text(encoding="utf-8"))):
            time.sleep(_POLL_SECONDS)
        return text

    def _post(self, request):
        """The reply's path. An earlier run's number is used again only for the same request."""
        with self._lock:
            number = 1
            while (path := self._folder / f"{number:03}.request.txt").exists():
                if number not in self._taken and path.read_bytes() == request.encode():
                    break
                number += 1
            else:
                (draft := self._folder / "draft").write_bytes(request.encode())
                draft.replace(path)
            self._taken.add(number)
        return self._folder / f"{number:03}.reply.txt"


def improve(world, seed_text, reflector, aggregator, run_dir):
    return evolve(
        [Task(str(i), world.text(i), expected=world.label(i)) for i in range(world.rows)],
        lambda task, output: output == task.expected,
        run=lambda text, task: world.route(text, task.prompt),
        reflector=reflector,
        # The port rewrites its instruction whole, with a strategy of its own.
        strategy="document" if aggregator == "credit" else None,
        initial_state=seed_text,
        policies=Policies(aggregator=aggregator),
        max_calls=CALLS,
        seed=world.seed,
        run_dir=run_dir,
    )


def print_result(world, result):
    before, after = result.seed_rendered, result.rendered
    scores = world.true_score(before), world.true_score(after)
    calls = ", ".join(f"{used.calls} {role}" for role, used in result.usage.items())
    print("Unseen rows: {:.3f} -> {:.3f}, a gain of {:+.3f}".format(*scores, scores[1] - scores[0]))
    print(f"Characters: {len(before):,} -> {len(after):,}, {len(after) / len(before):.2f} times")
    print(f"Rules that the reader finds: {world.lines(before)} -> {world.lines(after)}")
    print(f"Calls: {result.calls} ({calls}); stopped by {result.stop_reason}")
    for name, other in result.alternatives.items():
        text = other.rendered
        print(f"Alternative {name}: {world.true_score(text):.3f}, {len(text):,} characters")
    for task, reason in result.flagged.items():
        print(f"Flagged {world.text(int(task))!r} as {world.label(int(task))}: {reason}")
    for warning in result.warnings:
        print(f"Warning: {warning}")
    print(f"\n--- Seed\n{before}\n--- Result\n{after}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("group", choices=SEEDS)
    parser.add_argument("--aggregator", choices=("credit", "gepa"), default="credit")
    parser.add_argument("--seed", type=int, default=0, help="of the rows and of the run")
    parser.add_argument("--run-dir", type=Path, help="store the run, for `agentdescent show`")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--exchange", type=Path, metavar="DIR")
    source.add_argument("--model", help="at --base-url; any key is read from OPENAI_API_KEY")
    parser.add_argument("--base-url", help="of an OpenAI-compatible server")
    chosen = parser.parse_args()
    if bool(chosen.model) != bool(chosen.base_url):
        parser.error("--model and --base-url go together")
    if reason := Cell("rules", ROWS, CALLS).lacks():
        sys.exit(f"Cannot run, with {reason}.")
    served = {"name": "openai", "model": chosen.model, "base_url": chosen.base_url}
    world = Rules(bank(chosen.group), chosen.seed, ROWS)
    try:
        reflector = Exchange(chosen.exchange) if chosen.exchange else resolve("model", served)
        result = improve(world, SEEDS[chosen.group], reflector, chosen.aggregator, chosen.run_dir)
    except ConfigError as error:
        parser.error(str(error))
    print_result(world, result)


if __name__ == "__main__":
    main()
