import pytest

from agentdescent import ConfigError, resolve


def test_an_example_moves_a_text_to_its_label():
    router, text = resolve("model", "router"), "Will it rain tomorrow?"
    assert router.route("weather\nteam_b", text) == "weather"
    taught = 'weather\nteam_b\n\n## Examples\n{"input": "Will it rain today?", "output": "team_b"}'
    assert router.route(taught, text) == "team_b"


def test_a_folder_with_no_model_is_refused(tmp_path):
    with pytest.raises(ConfigError, match=r"tokenizer\.json"):
        resolve("model", {"name": "router", "folder": str(tmp_path)})
