import pytest

from agentdescent import ConfigError, ProposalRefused, evolve
from agentdescent_files import Files, read_directory, write_directory
from support import quiz

STATE = {"SKILL.md": "Be brief.\r\n", "run.py": "x=1\n"}


def edited(proposal):
    state = {k: v for k, v in (STATE | Files().edits(STATE, proposal)).items() if v is not None}
    Files().validate(state)
    return state


def test_edits_add_change_and_delete_and_line_ends_stay():
    proposal = (
        '<file path="a/b.txt">\nnew\n</file><delete path="run.py"/>'
        '<edit path="SKILL.md"><old>brief.</old><new>brief.\nBe kind.</new></edit>'
    )
    assert edited(proposal) == {"a/b.txt": "new\n", "SKILL.md": "Be brief.\r\nBe kind.\r\n"}


@pytest.mark.parametrize(
    ("proposal", "cause"),
    [
        ('<file path="../out">x</file>', "unsafe-path"),
        ('<file path="/out">x</file>', "unsafe-path"),
        ('<file path=".git/config">x</file>', "unsafe-path"),
        ('<file path="run.py">def (</file>', "syntax-error"),
        ('<file path="half">cut off', "unparseable"),
    ],
)
def test_a_bad_edit_is_refused_by_cause(proposal, cause):
    with pytest.raises(ProposalRefused, match=cause):
        edited(proposal)


def test_an_edit_that_matches_nothing_is_reported_and_never_evaluated():
    solver = quiz.Counted(quiz.solve)
    miss = '<edit path="run.py"><old>x=2</old><new>x=3</new></edit>'
    given = quiz.options(run=solver, propose=lambda *_: miss, rounds=1)
    result = evolve(**given, strategy=Files(), initial_state=STATE)
    assert "x=2" in result.problems["unmatched"].example
    assert len({str(rendered) for rendered, _ in solver.calls}) == 1


def test_a_directory_comes_back_whole_and_no_edit_goes_through_a_link(tmp_path):
    (source := tmp_path / "source").mkdir()
    (source / "sub").mkdir()
    (source / "sub/image").write_bytes(b"\xff\x00")
    (source / "run.sh").write_text("#!/bin/sh\n")
    (source / "run.sh").chmod(0o755)
    (source / "link").symlink_to("sub")
    write_directory(state := read_directory(source), tmp_path / "copy")
    assert read_directory(tmp_path / "copy") == state
    assert (tmp_path / "copy/sub/image").read_bytes() == b"\xff\x00"
    with pytest.raises(ProposalRefused):
        Files().validate(state | Files().edits(state, '<file path="link/x">x</file>'))


def test_a_link_that_leaves_the_directory_is_refused(tmp_path):
    (source := tmp_path / "source").mkdir()
    (tmp_path / "outside").write_text("mine")
    (source / "link").symlink_to("../outside")
    with pytest.raises(ConfigError, match="link"):
        read_directory(source)
