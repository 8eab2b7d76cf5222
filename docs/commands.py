"""Write commands.md from the command line's own help: `python docs/commands.py`."""

import argparse
from pathlib import Path

from driftsim.simulator.cli import parser

FILE = Path(__file__).with_suffix(".md")
OPENING = """\
# Commands

Each takes `--help`. DATA is a file, a folder of snapshots, a [data set's name](input.md), or
`synthetic[:KIND]`. MODEL is a model file or a run folder. In Python, an option is a keyword with
underscores, such as `lemd_steps=200`.
"""
STATUS = """
| exit status | meaning |
|---|---|
| 0 | done |
| 1 | a corrector, a predictor, a check or a cell of a sweep failed; the other results are kept |
| 2 | bad input, named in one line |
| 3 | a condition of [`--fail-if`](decay.md#stop-a-pipeline) holds; the results are kept |
| 130 | interrupted |
"""


def spelling(action: argparse.Action) -> str:
    value = "|".join(map(str, action.choices)) if action.choices else action.metavar or action.dest.upper()
    words = [
        *action.option_strings[:1],
        *[str(value)] * (action.nargs if isinstance(action.nargs, int) else 1),
    ]
    return " ".join(words).replace("|", "\\|")


def page() -> str:
    (commands,) = (a.choices for a in parser()._actions if isinstance(a, argparse._SubParsersAction))
    lines, groups = [OPENING, "| command | does |", "|---|---|"], {}
    for name, command in commands.items():
        needed = [spelling(action) for action in command._actions if action.required]
        lines.append(f"| `driftsim {name} {' '.join(needed)}` | {command.description} |")
        for group in command._action_groups:
            for action in (a for a in group._group_actions if a.option_strings and a.dest != "help"):
                title = "files and others" if group.title == "options" else group.title
                key = spelling(action), (action.help or "") % vars(action)
                groups.setdefault(key, (title, []))[1].append(name)
    lines.append(STATUS)
    for title in dict.fromkeys(title for title, _ in groups.values()):
        lines += [f"## {title[0].upper()}{title[1:]}", "", "| option | meaning | for |", "|---|---|---|"]
        lines += [
            f"| `{o}` | {text} | {', '.join(of)} |" for (o, text), (own, of) in groups.items() if own == title
        ]
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    FILE.write_text(page(), encoding="utf-8")
