"""A skill that converts lengths, with its cases, and a scripted coding agent to use it."""

import json

METRES = {"m": 1, "km": 1000, "furlong": 201, "league": 4828, "chain": 20}
INSTRUCTIONS = """\
---
name: lengths
description: Converts a length in a file to metres.
---

# Lengths

Run scripts/convert.sh on the file. The units are in references/units.md.

Print {assertions} and {notes} as they stand.
"""
UNITS = "# Metres in each unit\n\n- m 1\n- km 1000\n"
CONVERT = """\
#!/bin/sh
read -r count unit < "$1"
while read -r _ name metres; do
  if [ "$name" = "$unit" ]; then echo $((count * metres)); exit; fi
done < "${0%/*}/../references/units.md"
echo "unknown unit $unit in references/units.md"
"""
# It runs the script that SKILL.md names, on the file that the prompt names.
AGENT = """\
read -r _ file _
for skill in .claude/skills/*; do
  while read -r verb script _; do
    if [ "$verb" = Run ]; then "$skill/$script" "$file" > result.txt; fi
  done < "$skill/SKILL.md"
done
echo Done.
"""
# As a judge it compares the file with the statement. As a reflector it adds the missing units.
WRITER = r"""
awk -v known='KNOWN' '
NR == 1 { judges = /^Grade an answer/ }
match($0, /result.txt holds [0-9]+/) { wanted = substr($0, RSTART + 17, RLENGTH - 17) }
/"result.txt": / { written = $2 }
match($0, /unknown unit [a-z]+/) { missing[substr($0, RSTART + 13, RLENGTH - 13)] }
END {
  if (judges) {
    holds = written == "\"" wanted "\\n\"" ? "true" : "false"
    print "{\"reason\": \"\", \"holds\": [" holds "]}"
    exit
  }
  for (n = split(known, words); n > 0; n -= 2)
    if (words[n - 1] in missing) lines = lines "\n- " words[n - 1] " " words[n]
  print "<edit path=\"references/units.md\"><old>- km 1000</old>"
  print "<new>- km 1000" lines "</new></edit>"
}'
""".replace("KNOWN", " ".join(f"{unit} {metres}" for unit, metres in METRES.items()))


def write_skill(folder, cases=40):
    """The skill `lengths`, which knows two of the five units that its cases have."""
    skill = folder / "lengths"
    for name in ("scripts", "references", "evals/files"):
        (skill / name).mkdir(parents=True)
    (skill / "SKILL.md").write_text(INSTRUCTIONS)
    (skill / "references/units.md").write_text(UNITS)
    write_script(skill / "scripts/convert.sh", CONVERT)
    write_cases(skill, [_case(skill, number) for number in range(1, cases + 1)])
    return skill


def write_cases(skill, cases):
    (skill / "evals/evals.json").write_text(json.dumps({"skill_name": "lengths", "evals": cases}))


def cases_in(skill):
    return json.loads((skill / "evals/evals.json").read_text())["evals"]


def write_script(path, text):
    path.write_text(text if text.startswith("#!") else f"#!/bin/sh\n{text}")
    path.chmod(0o755)


def snapshot(folder):
    """Each file's mode and bytes."""
    files = filter(lambda path: path.is_file(), folder.rglob("*"))
    return {str(f.relative_to(folder)): (f.stat().st_mode, f.read_bytes()) for f in files}


def _case(skill, number):
    unit = [*METRES][number % len(METRES)]
    (skill / (name := f"evals/files/{number}.txt")).write_text(f"{number} {unit}\n")
    answer = number * METRES[unit]
    return {
        "id": number,
        "prompt": f"Convert {name} to metres, in result.txt.",
        "expected_output": f"{answer} metres",
        "files": [name],
        ("assertions", "expectations")[number % 2]: [f"result.txt holds {answer}"],
    }
