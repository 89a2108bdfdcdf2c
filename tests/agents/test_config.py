"""`[solver] gateway` in a config: what is refused, and an agent that is a function."""

import pytest

from support.agents import order_desk
from support.cli import cli
from support.gateway import SEED
from support.upstream import Upstream


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"solver": {"gateway": "yes"}}, "must be true, false or a table"),
        ({"solver": {"gateway": {"traces": False}}}, "did you mean 'trace'"),
        ({"solver": {"gateway": {"seed": "x"}}}, "no option 'seed'"),
        ({"solver": {"gateway": {"swap": False}}}, "no edit would reach the agent"),
        ({"solver": {"gateway": False}}, "must hold {artifact}"),
        ({"model": {"temperature": 0}, "reflector": {"name": "r", "base_url": ""}}, "temperature"),
        ({"run": {"max_cost": 1}, "model": {"input_price": 1, "output_price": 1}}, "max_tokens"),
    ],
)
def test_plan_refuses_what_would_not_work(changes, cause, tmp_path):
    with Upstream(None) as upstream:
        if "reflector" in changes:
            changes["reflector"]["base_url"] = upstream.url
        config = order_desk("pydantic", tmp_path / "desk", upstream.url, **changes)
        assert cause in cli("plan", config, "--json", status=2).json["error"]


def test_eval_swaps_another_artifact_into_a_function_that_has_the_configs(tmp_path):
    (tmp_path / "rows.csv").write_text("q,a\n" + "".join(f"q{n},yes\n" for n in range(10)))
    (tmp_path / "own.md").write_text(SEED)
    (tmp_path / "other.md").write_text("Say yes.")
    with Upstream(lambda request: "yes" if request.system == "Say yes." else "no") as upstream:
        (config := tmp_path / "agent.toml").write_text(f"""
            data = {{ path = "rows.csv", input = "q", expected = "a" }}
            artifact = {{ file = "own.md" }}
            solver = {{ function = "support.gateway:simple_agent", gateway = true }}
            model = {{ name = "m", base_url = "{upstream.url}" }}""")
        assert cli("eval", config, "--json").json["score"] == 0
        assert cli("eval", config, "--artifact", tmp_path / "other.md", "--json").json["score"] == 1
