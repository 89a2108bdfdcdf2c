"""Cleaning up that happens even if this process is killed."""

from __future__ import annotations

import subprocess

# A pipe that ends with no order means that this process has died.
_WAIT = 'read -r order; [ "$order" = cancel ] && exit\n'


class Watchdog:
    """A shell that runs `script`, with `argument` as `$1`, when told to or when left alone."""

    def __init__(self, script: str, argument: object) -> None:
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", _WAIT + script, "agentdescent-watchdog", str(argument)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            start_new_session=True,
        )

    def run(self) -> None:
        self._shell.communicate(b"run\n")

    def cancel(self) -> None:
        self._shell.communicate(b"cancel\n")
