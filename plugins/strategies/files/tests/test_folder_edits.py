import random
import re

import pytest

from agentdescent import Artifact, ConfigError, Diff, ProposalRefused, Rollout, Task
from agentdescent_files import Files, Folder

SKILL = """\
---
name: pdf
description: Fills in forms.
---
# Forms

1. Open $ARGUMENTS.
2. Fill it in.

```sh
./run.sh --fast "$FILE"
```

<!-- lock -->
Never sign.
<!-- /lock -->
"""
SEED = {
    "SKILL.md": SKILL,
    "run.sh": "#!/bin/bash\nif true; then\n  echo one\nfi\necho two\n",
    "/executable/run.sh": "yes",
    "tool": "#!/usr/bin/env python3\nx = 1\n",
    "a.py": "a = 1\nb = 2\nc = 3",
    "a.json": '{"a": 1}',
    "a.yaml": "a: !Ref 1\n",
    "a.toml": "a = 1\n",
    "chart.yaml": "a: {{ .A }}: 1\n",
    "notes/more.md": "First.\r\n\r\nLast.\r\n",
}


def artifact(files=SEED, **options):
    strategy = Folder(**options)
    return Artifact("a", strategy.unpack(files), strategy)


def with_each(seed, *proposals):
    """Every proposal is written against the seed, as by workers that know nothing of the others."""
    result = seed
    for proposal in proposals:
        result = result.apply(Diff("d", "a", seed.strategy.edits(seed.state, proposal)))
    result.validate()
    return result


def edit(path, old, new):
    return f'<edit path="{path}"><old>{old}</old><new>{new}</new></edit>'


def test_the_seed_renders_as_under_files():
    rendered = artifact().render()
    assert (rendered, rendered.state) == (Files().render(SEED), SEED)


def test_edits_in_every_form_to_one_file_stand_together():
    files = with_each(
        artifact(),
        '<insert path="SKILL.md" after="3">2. Read it.</insert>',
        '<replace block="2"># PDF forms</replace>',
        edit("SKILL.md", "--fast", "--slow"),
        edit("SKILL.md", "Fills in forms.", "Fills in PDF forms."),
        f'<file path="SKILL.md">\n{SKILL}\nSave it as {{name}}.\n</file>',
        '<delete block="1" path="./notes/more.md"/>',
        '<insert path="notes/more.md" after="2">New.</insert>',
        edit("a.py", "a = 1", "a = 0"),
        edit("a.py", "b = 2\n\n", ""),
        edit("a.py", "c = 3", "c = 3\nd = 4"),
        edit("a.py", "c = 3", "c = 3\ne = 5"),
    ).render().state  # fmt: skip
    skill = SKILL.replace("2. Fill", "2. Read it.\n3. Fill").replace("--fast", "--slow")
    skill = skill.replace("# Forms", "# PDF forms").replace("in forms", "in PDF forms")
    assert sorted(files["a.py"].split("\n")) == ["a = 0", "c = 3", "d = 4", "e = 5"]
    assert files == SEED | {
        "SKILL.md": skill + "\nSave it as {name}.\n",
        "notes/more.md": "Last.\r\n\r\nNew.\r\n",
        "a.py": files["a.py"],
    }


@pytest.mark.parametrize(
    ("proposal", "cause"),
    [
        (f'<file path="SKILL.md">{SKILL[SKILL.index("#") :]}</file>', "invalid-skill"),
        ('<delete path="SKILL.md"/>', "invalid-skill"),
        ('<insert after="0">First.</insert>', "locked"),
        ('<delete block="1"/>', "locked"),
        (edit("SKILL.md", "name: pdf", "name: other"), "invalid-skill"),
        (edit("SKILL.md", "name: pdf", "name: pdf\nallowed-tools: Bash"), "locked"),
        (edit("SKILL.md", "Fills in", "x" * 1024), "invalid-skill"),
        (edit("SKILL.md", "$ARGUMENTS", "it"), "lost-placeholder"),
        ('<delete block="3"/>', "lost-placeholder"),
        (edit("SKILL.md", "Never sign", "Sign"), "locked"),
        ('<insert after="2">```\n{open}</insert>', "locked|broken-fence"),
        (edit("run.sh", "fi", ""), "syntax-error"),
        (edit("run.sh", "echo two", "cat <<END"), "syntax-error"),
        (edit("tool", "x = 1", "x ="), "syntax-error"),
        (edit("a.py", "a = 1", "a = ("), "syntax-error"),
        (edit("a.json", "1", "1,"), "syntax-error"),
        (edit("a.yaml", "1", "[1"), "syntax-error"),
        (edit("a.toml", "1", "one"), "syntax-error"),
        ('<file path="new.json">{</file>', "syntax-error"),
        ('<file path="../out">x</file>', "unsafe-path"),
        ('<file path="a//b">x</file>', "unsafe-path"),
        ('<replace path="a.py" block="1">x</replace>', "unmatched"),
        ('<insert path="none.md" after="1">x</insert>', "unmatched"),
        ('<insert path="SKILL.md">x</insert>', "malformed"),
        ('<insert path="SKILL.md" after="2">cut off', "unparseable"),
        ("Be careful.", "unparseable"),
    ],
    ids=lambda value: value[:50],
)  # fmt: skip
def test_a_bad_edit_is_refused_by_cause(proposal, cause):
    with pytest.raises(ProposalRefused) as refusal:
        with_each(artifact(), proposal)
    assert re.fullmatch(cause, refusal.value.cause)


def test_block_numbers_that_were_copied_into_a_rewrite_are_dropped():
    seed = artifact({"SKILL.md": SKILL})
    result = with_each(seed, seed.strategy.show(seed.state).replace("Fill it in", "Fill it out"))
    assert result.render().state == {"SKILL.md": SKILL.replace("Fill it in", "Fill it out")}


def test_a_script_is_parsed_and_never_run(tmp_path):
    with_each(artifact(), edit("run.sh", "echo two", f"touch {tmp_path}/ran $(touch {tmp_path}/x)"))
    assert not [*tmp_path.iterdir()]


def test_a_file_that_never_parsed_can_still_be_edited():
    result = with_each(artifact(), edit("chart.yaml", ": 1", ": 2"))
    assert result.render().state["chart.yaml"] == "a: {{ .A }}: 2\n"


def test_edits_to_overlapping_lines_cannot_both_be_in():
    with pytest.raises(ProposalRefused, match="contradiction"):
        with_each(artifact(), edit("a.py", "1\nb", "0\nz"), edit("a.py", "2\nc", "0\ny"))


def test_outside_a_skill_a_prompt_takes_no_lone_brace():
    with pytest.raises(ProposalRefused, match=r"braces: in prompt\.txt"):
        with_each(artifact({"prompt.txt": "Say {text}."}), edit("prompt.txt", ".", " }."))


def test_an_invalid_seed_skill_is_refused_unless_it_is_said_to_be_none(tmp_path):
    (tmp_path / "SKILL.md").write_text(SKILL)
    with pytest.raises(ConfigError, match="must be that of its folder"):
        Folder(tmp_path)
    with pytest.raises(ConfigError, match=r"not a valid skill.*front matter"):
        artifact({"SKILL.md": "Answer.\n"})
    plain = with_each(artifact({"SKILL.md": "Answer.\n"}, skill=False), '<delete path="SKILL.md"/>')
    assert plain.render().state == {}


@pytest.mark.parametrize("path", ["a.txt", "a.md"])
@pytest.mark.parametrize("seed", range(3))
def test_any_series_of_rewrites_gives_what_files_gives(path, seed):
    rng = random.Random(seed)
    words = ["\n", "- item\n", "1. step\n", "# Title\n", "```\ncode\n```\n", "Word. " * 40, "end"]
    texts = [rng.choices(words, k=12)]
    current = artifact({path: "".join(texts[0])})
    for step in range(25):
        lines = list(rng.choice([texts[-1]] * 5 + texts[:1]))
        for _ in range(rng.choice([0, 1, 1, 2, 9])):
            at = rng.randint(0, len(lines))
            new = rng.choices([*words, f"{step}\n"], k=rng.randint(0, 2))
            lines[at : at + rng.randint(0, 2)] = new
        texts.append(lines)
        current = with_each(current, f'<file path="{path}">\n{"".join(lines)}</file>')
        assert current.render().state == {path: "".join(lines)}


def test_a_reply_is_split_unless_its_edits_belong_together():
    one, two, new = edit("a.py", "a", "b"), '<delete block="2"/>', '<file path="b.py">\n</file>'
    group = f"<together>{one}{two}</together>"
    assert Folder().split(f"First: {one} then {two} and {group}") == [one, two, group]
    assert Folder().split(one + new) == [one + new]
    assert Folder().split(f'{one}<insert after="1">cut') == [one, '<insert after="1">cut']
    with pytest.raises(ProposalRefused, match="together"):
        with_each(artifact(), *Folder().split(f"<together>{one}"))


def test_a_large_folder_is_shown_by_what_the_failures_touched():
    pages = {f"references/{n}.md": f"Page {n} says. " + "word " * 600 for n in range(40)}
    large = artifact(SEED | pages | {"big.csv": "row\n" * 50_000})

    def shown(*trace, feedback=""):
        failure = Rollout(Task("t", "Fill it."), "no", 0.0, feedback, trace=trace)
        text = large.strategy.focus(large.state, [failure])
        assert len(text) < 55_000 and "[3] 1. Open $ARGUMENTS." in text
        return text, set(re.findall(r'<file path="(.*?)"', text))

    text, paths = shown({"read": "/w/.claude/skills/pdf/references/31.md"}, feedback="run.sh: 2")
    assert paths == {"SKILL.md", "references/31.md", "run.sh"}
    assert '<omitted path="references/1.md"/>' in text and "Page 1 says" not in text
    assert "rest of this file is omitted" in shown("head big.csv")[0]
    assert {"run.sh", "a.py"} < shown()[1]
    assert "omitted" not in artifact().strategy.show(artifact().state)
