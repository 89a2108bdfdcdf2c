"""A whole config as the arguments of `evolve()`, `plan()` and `evaluate()`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import Any

from attrs import asdict, frozen

from agentdescent import ConfigError, Policies, list_plugins
from agentdescent_cli._config.actors import Actors, build_actors
from agentdescent_cli._config.data import Splits, read_splits
from agentdescent_cli._config.policies import build_policies, build_thresholds
from agentdescent_cli._config.schema import BUDGETS, Config
from agentdescent_cli._source import Source, digest_of, source_of

_EVAL_KEYS = (*BUDGETS, "max_concurrency", "retries", "timeout", "executor")


@frozen
class Job:
    config: Config
    splits: Splits
    actors: Actors
    policies: Policies
    source: Source | None
    seed: str | dict[str, str] | None

    def load_model(self) -> None:
        """Fetch a model that runs in this process, so that no call waits on a download."""
        if hasattr(self.actors.model, "load"):
            self.actors.model.load()

    def search_options(self) -> dict[str, Any]:
        run = {k: v for k, v in self.config.run.items() if k not in ("run_dir", "held_out_frac")}
        return {
            "asynchronous": True,
            **run,
            **self._artifact_options(),
            "reflector": None if self._model_only_solves() else self.actors.reflector,
            "held_out": self.splits.held_out,
            "test": self.splits.test or None,
            "policies": self.policies,
            "agg_config": build_thresholds(self.config),
            "metadata": {
                "config": str(self.config.path),
                "source": self.source and asdict(self.source),
                "source_digest": None if self.seed is None else digest_of(self.seed),
            },
        }

    def eval_options(self) -> dict[str, Any]:
        run = {key: value for key, value in self.config.run.items() if key in _EVAL_KEYS}
        options = run | self._artifact_options()
        if options["strategy"] is None:
            options["strategy"] = _own_strategy(self.policies)()
        return options

    def _model_only_solves(self) -> bool:
        """Whether nothing would ask [model] to reflect, so offering it would draw a warning."""
        config, strategy = self.config, self.config.artifact.get("strategy")
        name = strategy.get("name") if isinstance(strategy, dict) else strategy
        plain = config.policies in ({}, {"aggregator": "credit"}, {"aggregator": "pipeline"})
        return name == "examples" and plain and not config.reflector

    def _artifact_options(self) -> dict[str, Any]:
        strategy = self.config.artifact.get("strategy") or self._default_strategy()
        return {"run": self.actors.solver, "strategy": strategy, "initial_state": self.seed}

    def _default_strategy(self) -> str | None:
        if isinstance(self.seed, dict):
            return "files"
        if self.actors.reflector is None:
            return "examples"
        return None if _own_strategy(self.policies) else "document"


@contextmanager
def opened(config: Config) -> Iterator[Job]:
    """The config's job, with its folder as the working directory: plugins' paths start there."""
    with chdir(config.folder):
        policies, splits, source = build_policies(config), read_splits(config), source_of(config)
        seed = source.read() if source else config.artifact.get("text")
        actors = build_actors(config)
        if seed is None and hasattr(actors.model, "seed"):  # the router begins with its labels
            seed = actors.model.seed(splits.train)
        yield Job(config, splits, actors, policies, source, seed)


def run_directory(config: Config, given: Path | None = None) -> Path:
    folder = given or config.folder / config.run.get("run_dir", f"runs/{config.path.stem}")
    if folder.exists() and not folder.is_dir():
        raise ConfigError(f"{folder} is a file, so it cannot be the run directory")
    source = source_of(config)
    if source and Path(source.path).is_relative_to(folder.resolve()):
        raise ConfigError(f"the run directory {folder} holds the artifact; choose another")
    if source and folder.resolve().is_relative_to(source.path):
        raise ConfigError(f"the run directory {folder} is inside the artifact; choose another")
    return folder.absolute()


def _own_strategy(policies: Policies) -> Any:
    """The maker of the strategy that the chosen optimizer brings, if it brings one."""
    spec = policies.aggregator
    name = str(spec["name"] if isinstance(spec, dict) else spec)
    for plugin in list_plugins("aggregator"):
        if name in (plugin.name, f"{plugin.distribution}:{plugin.name}"):
            return getattr(plugin.load(), "default_strategy", None)
    return None
