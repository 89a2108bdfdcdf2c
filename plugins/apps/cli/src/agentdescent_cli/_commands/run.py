"""`agentdescent run`."""

from __future__ import annotations

from pathlib import Path

import click

from agentdescent import BackendError, EvolutionResult, Interrupted, evolve, open_run
from agentdescent_cli._commands.common import (
    FAILED,
    INTERRUPTED,
    PATH,
    Failure,
    config_argument,
    from_option,
    json_option,
)
from agentdescent_cli._config.job import opened, run_directory
from agentdescent_cli._config.schema import Config, load_config
from agentdescent_cli._flagged import save_flagged
from agentdescent_cli._source import result_path, save_result, source_of
from agentdescent_cli._terminal.metrics import has_metrics_of_its_own, print_metrics
from agentdescent_cli._terminal.outcome import (
    advice_data,
    alternative_rows,
    as_data,
    flag_rows,
    print_outcome,
    steps_of,
)
from agentdescent_cli._terminal.progress import watching
from agentdescent_cli._terminal.text import Row, command, near, print_json, say


@click.command()
@config_argument
@click.option(
    "--run-dir",
    type=PATH,
    metavar="DIR",
    help="Where to store the run. [default: runs/CONFIG, or with --from, runs/CONFIG-2 and so on]",
)
@from_option
@json_option
def run(config: Path, run_dir: Path | None, reuse: Path | None, as_json: bool) -> None:
    """Improve the artifact, or resume its run.

    Your own files are not changed: the result goes to the run directory, and `apply` copies it
    back. Ctrl-C keeps the best so far, and the same command goes on from there.

    After a change to the data, the scorer or the artifact, --from starts a new run that pays
    again for nothing that the earlier one has stored.
    """
    run_config(load_config(config), run_dir, as_json, reuse)


def run_config(
    config: Config, given_dir: Path | None, as_json: bool, reuse: Path | None = None
) -> None:
    run_dir = run_directory(config, given_dir, reuse)
    options = [*["--from", reuse] * bool(reuse), *["--run-dir", run_dir] * bool(given_dir)]
    again = command("run", config.path, *options)
    result, ending = _search(config, run_dir, reuse)
    source = source_of(config)
    finished_before = bool(ending and open_run(run_dir).results)
    artifact = save_result(result, source, run_dir, aside=finished_before)
    data = as_data(result, run_dir) | {"run_dir": str(run_dir), "artifact": str(artifact)}
    steps = steps_of(run_dir)
    data |= advice_data(result, steps)
    rows: list[Row] = [("Best so far" if ending else "Result", near(artifact))]
    if finished_before:
        kept = near(result_path(source, run_dir))
        rows += [("Finished", f"{kept} is the earlier result, which `show` and `apply` take")]
    else:
        rows += alternative_rows(result, run_dir)
    rows += flag_rows(result, run_dir)
    if ending:
        if not as_json and result.seed_reward is not None:
            print_outcome(result, rows)  # the error says why it stopped, and how to go on
        if isinstance(ending, Interrupted):
            raise Failure(f"Interrupted. To go on: {again}", INTERRUPTED, data)
        raise Failure(f"{str(ending).rstrip('.')}. Then, to go on: {again}", FAILED, data)
    if as_json:
        print_json(data)
        return
    rows += [("Review", command("show", run_dir))]
    print_outcome(result, rows, steps)
    if has_metrics_of_its_own(result):
        print_metrics(result)


def _search(
    config: Config, run_dir: Path, reuse: Path | None
) -> tuple[EvolutionResult, BaseException | None]:
    """The result or the best so far, and what cut the run short."""
    with (
        watching(config.run, run_dir=run_dir) as on_progress,
        opened(config, run_dir, reuse=reuse) as job,
    ):
        for warning in job.seed.warnings:
            say(f"warning: {warning}", "yellow", stderr=True)
        job.load_model()
        options, ending = job.search_options(), None
        try:
            result = evolve(
                job.splits.train,
                job.actors.scorer,
                **options,
                run_dir=run_dir,
                on_progress=on_progress,
            )
        except (BackendError, Interrupted) as error:
            if error.result is None:
                raise
            result, ending = error.result, error
    # Files with one stem give the same ids, and then only a training row can be the flagged one.
    save_flagged(result, [*job.splits.held_out, *job.splits.train], run_dir)
    return result, ending
