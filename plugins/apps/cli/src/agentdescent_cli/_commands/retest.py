"""`agentdescent compare RUN --on FILE`."""

from __future__ import annotations

from pathlib import Path

from attrs import asdict, evolve

from agentdescent import (
    BackendError,
    ConfigError,
    EvolutionResult,
    Interrupted,
    Task,
    open_run,
    retest,
    stored_splits,
)
from agentdescent_cli._commands.common import FAILED, INTERRUPTED, Failure
from agentdescent_cli._config.job import Job, opened
from agentdescent_cli._config.schema import Config, load_config
from agentdescent_cli._project import find_config
from agentdescent_cli._results import choose_result
from agentdescent_cli._terminal.metrics import (
    constraint_rows,
    has_metrics_of_its_own,
    metrics_data,
    print_metrics,
)
from agentdescent_cli._terminal.outcome import estimate_data, estimate_rows, usage_data
from agentdescent_cli._terminal.progress import watching
from agentdescent_cli._terminal.text import (
    bill,
    count,
    facts,
    gain,
    paragraph,
    print_json,
    say,
    score,
)
from agentdescent_report import verdict


def compare_on(
    run: Path, file: Path, config: Path | None, number: int | None, as_json: bool
) -> None:
    stored = open_run(run)
    if not stored.results:
        raise ConfigError(f"the run in {run} is unfinished, so it has no result to test yet")
    if not config and "config" not in stored.metadata:
        raise ConfigError(f"the run in {run} was made from Python; name a config with --config")
    chosen = choose_result(stored, run, len(stored.results) if number is None else number)
    loaded = load_config(config or find_config(stored, run))
    result, seen = _tested(loaded, run.absolute(), file.absolute(), chosen.number)
    test = result.test
    assert test
    if as_json:
        print_json(
            {
                "verdict": verdict(result),
                "test": asdict(test) | {"gain": test.gain},
                "n": test.n,
                "seen": seen,
                "metrics": metrics_data(result.metrics),
                "constraints": [asdict(check) for check in result.constraints],
                "calls": result.calls,
                "cost": result.total.cost,
                **estimate_data(result.total),
                "usage": usage_data(result.usage),
                "warnings": result.warnings,
                "note": chosen.note,
            }
        )
        return
    paragraph(verdict(result), "bold")
    say()
    rows = [("Test", f"{score(test.seed)} -> {score(test.final)} on {count(test.n, 'new row')}")]
    rows += [("Gain", gain(test.gain, test.interval))]
    rows += [("Left out", f"{count(seen, 'row')} that the run has seen")] * bool(seen)
    if test.looks > 1:
        rows += [("Looks", f"some of these rows have now been compared on {test.looks} times")]
    rows += [*constraint_rows(result.constraints), ("Spent", bill(result.total))]
    rows += [*estimate_rows(result.total), *[("Note", chosen.note or "")] * bool(chosen.note)]
    facts([*rows, *(("Warning", warning) for warning in result.warnings)])
    if has_metrics_of_its_own(result):
        print_metrics(result)


def _tested(
    config: Config, run: Path, file: Path, number: int | None
) -> tuple[EvolutionResult, int]:
    """The result with its new test, and the number of rows that were not new."""
    # As the config's test file, it is read and prepared just as the run's rows were.
    config = evolve(config, data=config.data | {"test": str(file)})
    with watching(config.run, "scoring") as on_progress, opened(config, run) as job:
        tasks, warnings = _new_rows(job, run, file)
        options = job.eval_options() | {"samples": config.run.get("samples", 1)}
        del options["initial_state"]  # The user's file may hold the result by now.
        job.load_model()
        try:
            result = retest(
                run,
                tasks,
                job.actors.scorer,
                **options,
                result=number,
                constraints=config.constraints or None,
                metadata={"file": str(file)},
                on_progress=on_progress,
            )
        except Interrupted as error:
            raise Failure("Interrupted. The same command goes on.", INTERRUPTED) from error
        except BackendError as error:
            message = f"{str(error).rstrip('.')}. Then the same command goes on."
            raise Failure(message, FAILED) from error
    if len(result.test_cases) < len(tasks):
        warnings += ["the same command completes the test, once any budget that ran out is raised"]
    return evolve(result, warnings=result.warnings + warnings), len(job.splits.test) - len(tasks)


def _new_rows(job: Job, run: Path, file: Path) -> tuple[list[Task], list[str]]:
    """The config's own rows go along, as a run of format 1 can only recognize rows it is shown."""
    rows = job.splits.test
    sides = stored_splits(run, [*job.splits.train, *job.splits.held_out, *rows])[-len(rows) :]
    new = [task for task, side in zip(rows, sides, strict=True) if side in (None, "unknown")]
    if not new:
        raise ConfigError(f"the run in {run} has seen every row of {file}, so none is new")
    doubt = (
        f"{count(sides.count('unknown'), 'row')} may be edited copies of rows that the run learnt "
        "from, and that its data no longer has; if so, the score is optimistic"
    )
    return new, [doubt] * ("unknown" in sides)
