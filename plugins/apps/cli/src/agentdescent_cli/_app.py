"""The command group, and the one place where an error becomes a line and an exit status."""

from __future__ import annotations

import io
import sys
from typing import Any

import click

from agentdescent import AgentDescentError, ConfigError, LedgerError, PluginError
from agentdescent_cli._commands.apply import apply
from agentdescent_cli._commands.common import BAD_INPUT, FAILED, INTERRUPTED, Failure
from agentdescent_cli._commands.compare import compare
from agentdescent_cli._commands.demo import demo
from agentdescent_cli._commands.evaluate import eval_
from agentdescent_cli._commands.init import init
from agentdescent_cli._commands.plan import plan
from agentdescent_cli._commands.plugins import plugins
from agentdescent_cli._commands.report import report
from agentdescent_cli._commands.run import run
from agentdescent_cli._commands.show import show
from agentdescent_cli._commands.skill import skill
from agentdescent_cli._terminal.text import print_json, say


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of use

    def invoke(self, ctx: click.Context) -> Any:
        as_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except Failure as error:
            failure = error
        except click.UsageError as error:
            failure = Failure(error.format_message(), BAD_INPUT)
        except (ConfigError, LedgerError, PluginError) as error:
            failure = Failure(str(error), BAD_INPUT)
        except AgentDescentError as error:
            failure = Failure(str(error), FAILED)
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except OSError as error:
            failure = Failure(
                f"{error.filename}: {error.strerror}" if error.filename else str(error), FAILED
            )
        except (KeyboardInterrupt, click.Abort):
            failure = Failure("Interrupted.", INTERRUPTED)
        line = " ".join(str(failure).splitlines())
        if as_json:
            print_json(failure.data | {"error": line})
        say(line if failure.status == INTERRUPTED else f"error: {line}", "red", stderr=True)
        raise click.exceptions.Exit(failure.status)


@click.group(
    "agentdescent",
    cls=_Commands,
    commands=[demo, init, plan, run, show, report, apply, eval_, compare, plugins, skill],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="agentdescent-cli")
def main() -> None:
    """Improve a prompt, a skill or an agent against your examples.

    Try `agentdescent demo`, or begin with `agentdescent init YOUR-DATA.csv`.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe's encoding may lack a user's letters
        sys.stdout.reconfigure(errors="backslashreplace")
