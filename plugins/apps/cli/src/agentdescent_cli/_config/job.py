"""A whole config as the arguments of `evolve()`, `plan()` and `evaluate()`."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from agentdescent import Artifact, ConfigError, DefaultSplit, Policies, Rendered, plan, resolve
from agentdescent.abilities import SupportsLoad, SupportsParse, SupportsSeed, supports
from agentdescent_cli._config.actors import Actors, build_actors
from agentdescent_cli._config.data import Splits, read_splits
from agentdescent_cli._config.folder import checked_skill, directory_strategy
from agentdescent_cli._config.gateway import behind_gateway, gateway_options
from agentdescent_cli._config.policies import build_policies, build_thresholds
from agentdescent_cli._config.reuse import directory_after, keeping_splits
from agentdescent_cli._config.schema import BUDGETS, Config
from agentdescent_cli._config.seed import Seed, read_seed
from agentdescent_cli._config.template import templated
from agentdescent_cli._project import plain_path
from agentdescent_cli._source import Source, digest_of, is_crlf, source_of
from agentdescent_files import reserving

_EVAL_KEYS = (*BUDGETS, "max_concurrency", "retries", "outage_wait", "timeout", "executor")


@frozen
class Job:
    config: Config
    splits: Splits
    actors: Actors
    policies: Policies
    source: Source | None
    seed: Seed
    run_dir: Path | None
    reuse: Path | None = None

    def load_model(self) -> None:
        """Fetch a model that runs in this process, so that no call waits on a download."""
        if supports(self.actors.model, SupportsLoad):
            self.actors.model.load()

    def search_options(self) -> dict[str, Any]:
        run = {k: v for k, v in self.config.run.items() if k not in ("run_dir", "held_out_frac")}
        if self.config.constraints:
            run["constraints"] = self.config.constraints
        return {
            "asynchronous": True,
            **run,
            **self._artifact_options(),
            "reflector": None if self._model_only_solves() else self.actors.reflector,
            "held_out": self.splits.held_out,
            "test": self.splits.test or None,
            "policies": self.policies,
            "agg_config": build_thresholds(self.config),
            "reuse": self.reuse,
            "metadata": self._metadata(),
        }

    def eval_options(self) -> dict[str, Any]:
        run = {key: value for key, value in self.config.run.items() if key in _EVAL_KEYS}
        options = run | self._artifact_options()
        if options["strategy"] is None:
            options["strategy"] = self.policies.default_strategy()
        return options

    def own_rendered(self) -> Rendered:
        """The config's own artifact as it is on disk, even if the job runs another in its place."""
        with chdir(self.config.folder):
            own = evolve(self, seed=read_seed(self.config, self.run_dir, None))
            strategy = resolve("strategy", own.eval_options()["strategy"] or "append-rules")
            state = own.seed.content
            if isinstance(state, str):
                if not supports(strategy, SupportsParse):
                    raise ConfigError(f"{type(strategy).__name__} cannot begin from text")
                state = strategy.parse(state)
            return Artifact(
                "own", strategy.initial() if state is None else state, strategy
            ).render()

    def pools(self) -> bool:
        """Whether a run would learn from the held-out rows too."""
        if isinstance(self.splits.held_out, DefaultSplit):
            with suppress(ConfigError):  # A config that only serves `eval` searches nothing.
                return plan(self.splits.train, self.actors.scorer, **self.search_options()).pooled
        return False

    def _metadata(self) -> dict[str, Any]:
        """What `apply` needs in order to find the source again, and to see if it has changed."""
        content = self.seed.content
        metadata: dict[str, Any] = {
            "config": str(self.config.path),
            "run_dir": self.run_dir and str(plain_path(self.run_dir)),
            "source": self.source and self.source.as_stored(),
            "source_digest": None if content is None else digest_of(content),
        }
        if self.source and self.source.kind == "file" and self.source.pointer is None:
            data = Path(self.source.path).read_bytes()  # so that the report's download matches it
            metadata["saved_as"] = {"crlf": is_crlf(data), "bom": data.startswith(BOM_UTF8)}
        if self.seed.contexts is not None:
            metadata["contexts"] = self.seed.contexts
        return metadata if self.seed.leaked else metadata | {"left_out": self.seed.left_out}

    def _model_only_solves(self) -> bool:
        """Whether [model] is never asked to reflect. The engine warns of an unused reflector."""
        config, strategy = self.config, self.config.artifact.get("strategy")
        name = strategy.get("name") if isinstance(strategy, dict) else strategy
        plain = config.policies in ({}, {"aggregator": "credit"}, {"aggregator": "pipeline"})
        return name == "examples" and plain and not config.reflector

    def _artifact_options(self) -> dict[str, Any]:
        strategy = self.config.artifact.get("strategy") or self._default_strategy()
        return {"run": self.actors.solver, "strategy": strategy, "initial_state": self.seed.content}

    def _default_strategy(self) -> str | dict[str, Any] | None:
        if self.config.has_parts:
            return "parts"
        if isinstance(self.seed.content, dict):
            return directory_strategy(self.config, self.seed, self.run_dir)
        if self.actors.reflector is None:
            return "examples"
        return "document" if self.policies.default_strategy() is None else None


@contextmanager
def opened(
    config: Config,
    run_dir: Path | None = None,
    artifact: Path | None = None,
    reuse: Path | None = None,
) -> Iterator[Job]:
    """The config's job. `artifact` is an absolute path to use in place of the config's own.

    The config's folder is the working directory meanwhile, because plugins' paths start there.
    """
    reuse = reuse and plain_path(reuse)
    begun = run_dir if run_dir and run_dir.exists() else reuse or run_dir
    with chdir(config.folder):
        policies, splits = build_policies(config), read_splits(config, begun)
        splits = keeping_splits(config, splits, run_dir, reuse)
        seed, actors = read_seed(config, run_dir, artifact), build_actors(config, run_dir)
        seed = checked_skill(config, seed)
        if seed.content is None and supports(actors.model, SupportsSeed):
            seed = evolve(seed, content=actors.model.seed(splits.train))
        splits, actors = templated(config, seed, splits, actors)
        with reserving(seed.left_out):
            job = Job(config, splits, actors, policies, source_of(config), seed, run_dir, reuse)
            if (options := gateway_options(config)) is not None:
                solver = behind_gateway(options, actors.solver, actors.model, job.own_rendered())
                job = evolve(job, actors=evolve(actors, solver=solver))
            yield job


def run_directory(config: Config, given: Path | None = None, reuse: Path | None = None) -> Path:
    folder = given or (directory_after(config, reuse) if reuse else config.run_dir)
    if folder.exists() and not folder.is_dir():
        raise ConfigError(f"{folder} is a file, so it cannot be the run directory")
    source = source_of(config)
    paths = [source.path, *(p.file for p in source.places.values() if p.file)] if source else []
    if any(Path(path).is_relative_to(folder.resolve()) for path in paths):
        raise ConfigError(f"the run directory {folder} holds the artifact; choose another")
    if source and source.kind == "file" and folder.resolve().is_relative_to(source.path):
        raise ConfigError(f"the run directory {folder} is inside the artifact; choose another")
    return folder.absolute()
