import pytest

from agentdescent import ConfigError
from agentdescent_files import parse_skill, read_skill

VALID = "---\nname: pdf-2\ndescription: >\n  Fills in\n  forms.\nmodel: any\n---\n# PDF\n"


@pytest.mark.parametrize("text", [VALID, VALID.replace("\n", "\r\n"), "\ufeff" + VALID])
def test_front_matter_is_read_however_it_was_saved(text):
    skill = parse_skill(text, "pdf-2")
    assert (skill.name, skill.description) == ("pdf-2", "Fills in forms.")
    assert skill.fields["model"] == "any"


@pytest.mark.parametrize(
    ("front", "cause"),
    [
        ("name: pdf", "needs a description"),
        ("description: Forms.", "needs a name"),
        ("name: PDF\ndescription: Forms.", "lowercase"),
        ("name: pdf-\ndescription: Forms.", "hyphens between"),
        (f"name: {'p' * 65}\ndescription: Forms.", "may have 64"),
        ("name: other\ndescription: Forms.", "its folder, 'pdf'"),
        (f"name: pdf\ndescription: {'x' * 1025}", "1,025 characters"),
        ("name: pdf\ndescription: Use when: forms.", "line 3 .* quotes"),
        ("name: pdf\ndescription: [a, b]", "as text"),
        (f"name: pdf\ndescription: Forms.\ncompatibility: {'x' * 501}", "may have 500"),
        ("- name", "key: value"),
    ],
    ids=lambda value: value[:30],
)
def test_an_invalid_skill_is_refused_with_its_folder_and_the_cause(tmp_path, front, cause):
    (tmp_path / "pdf").mkdir()
    (tmp_path / "pdf/SKILL.md").write_text(f"---\n{front}\n---\nBody.\n")
    with pytest.raises(ConfigError, match=f"pdf is not a valid skill: .*{cause}"):
        read_skill(tmp_path / "pdf")


def test_a_missing_file_and_missing_front_matter_are_named(tmp_path):
    with pytest.raises(ConfigError, match=r"cannot read .*SKILL\.md"):
        read_skill(tmp_path)
    with pytest.raises(ConfigError, match="must begin with front matter"):
        parse_skill("# PDF\n")
