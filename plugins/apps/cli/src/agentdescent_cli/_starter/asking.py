"""What `init` does where it cannot tell: it asks a person, or refuses and names the flag."""

from __future__ import annotations

import sys
from collections.abc import Sequence

import click
from attrs import frozen

from agentdescent import ConfigError
from agentdescent_report import printable

_CHOICES_SHOWN = 20


def at_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


@frozen
class Asker:
    interactive: bool

    def choose(self, question: str, flag: str, choices: Sequence[str]) -> str:
        """One of the choices, which the flag would have given."""
        listed = _listed(choices)
        self._refuse_unless_interactive(f"{question} Say which with {flag}: {listed}")
        kind = click.Choice(choices, case_sensitive=False)
        prompt = printable(f"{question} ({listed})")
        return str(click.prompt(prompt, type=kind, show_choices=False, err=True))

    def choose_some(self, question: str, flag: str, choices: Sequence[str]) -> list[str]:
        """One choice or more, for a flag that can be repeated."""
        listed, kind = _listed(choices), click.Choice(choices, case_sensitive=False)
        self._refuse_unless_interactive(f"{question} Give {flag} once for each: {listed}")

        def chosen(reply: str) -> list[str]:
            names = [reply] if reply in choices else reply.split(",")
            return list(dict.fromkeys(kind.convert(name.strip(), None, None) for name in names))

        prompt = printable(f"{question} (one or more of {listed})")
        return list(click.prompt(prompt, value_proc=chosen, err=True))

    def text(self, question: str, flag: str) -> str:
        self._refuse_unless_interactive(f"{question} Say it with {flag}")
        return str(click.prompt(printable(question), err=True))

    def _refuse_unless_interactive(self, message: str) -> None:
        if not self.interactive:
            raise ConfigError(message)


def _listed(choices: Sequence[str]) -> str:
    return ", ".join(choices[:_CHOICES_SHOWN]) + ", ..." * (len(choices) > _CHOICES_SHOWN)
