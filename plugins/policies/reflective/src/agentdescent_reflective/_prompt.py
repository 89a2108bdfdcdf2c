"""What the merging model is asked."""

from collections.abc import Sequence

MERGE_PROMPT = """\
The text marked CURRENT was copied to several editors. Each changed their copy to mend a \
different fault, without seeing the others, and handed it back as a PROPOSAL.

<CURRENT>
{current}
</CURRENT>

{proposals}

Compare each PROPOSAL with CURRENT to find what it added, reworded or removed. Then write CURRENT \
with the union of those changes applied. Leave untouched text as it is, keep every placeholder, \
and add nothing of your own. Where two changes say the same thing, say it once.

Reply with the merged text alone, with no tags, fence or comment."""
"""The template of the merge prompt, with the fields `current` and `proposals`."""


def merge_prompt(current: str, proposals: Sequence[str]) -> str:
    shown = [f"<PROPOSAL {i}>\n{text}\n</PROPOSAL {i}>" for i, text in enumerate(proposals, 1)]
    return MERGE_PROMPT.format(current=current, proposals="\n\n".join(shown))
