"""A sweep's ratios for people: in the terminal, as a LaTeX table, and as an SVG figure."""

from collections.abc import Sequence

from driftsim.simulator.analysis.paired import GENERATOR
from driftsim.simulator.report.axes import Axis
from driftsim.simulator.report.pages import environment, palette
from driftsim.simulator.sweeps.table import LEVEL, Row
from driftsim.simulator.terminal import number, table

LATEX = {c: f"\\{c}" for c in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
}
MARK = "Written by driftsim sweep."
MOST_DRAWN = 300
Sections = dict[str, list[Row]]


def sections(rows: Sequence[Row], overall: Sequence[Row]) -> Sections:
    """By setting and measure, and then over all data sets if there are several. Each row gains a `name`."""
    found: Sections = {}
    for row in (*rows, *(row for row in overall if row["data_sets"] > 1)):
        names = list(row)[: list(row).index("model")]
        where = [row[name] if name == "data" else f"{name}={row[name]}" for name in names]
        where = where if "data" in row else [f"over {row['data_sets']} data sets", *where]
        what = "generator" if row["model"] == GENERATOR else "links"
        name = row["corrector"] if row["model"] == GENERATOR else f"{row['model']}, {row['corrector']}"
        title = f"{' '.join(where)}: {what}, {row['measure'].replace('_', ' ')} against {row['baseline']}"
        found.setdefault(title, []).append(
            row | {"name": name + " (not deployable)" * (not row["deployable"])}
        )
    return found


def _cells(row: Row) -> list[str]:
    known = row["ratio_low"] is not None and row["finding"] != "baseline"
    interval = f"{row['ratio_low']:.3f} to {row['ratio_high']:.3f}" if known else "-"
    return [
        row["name"],
        number(row.get("mean"), ".3g"),
        number(row["ratio"], ".3f"),
        interval,
        row["finding"],
    ]


HEADER = ["", "mean", "ratio", f"paired {LEVEL:.0%} interval", "finding"]


def as_text(found: Sections) -> str:
    return "\n\n".join(f"{title}\n{table(HEADER, list(map(_cells, rows)))}" for title, rows in found.items())


def as_latex(found: Sections) -> str:
    """One tabular for each section, so that a paper can take those that it wants."""

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(_escaped, cells)) + r" \\"

    lines = [f"% {MARK} It needs \\usepackage{{booktabs}}."]
    for title, rows in found.items():
        lines += [
            "",
            r"\begin{tabular}{lrrrl}",
            r"\toprule",
            rf"\multicolumn{{5}}{{l}}{{{_escaped(title)}}} \\",
        ]
        lines += [
            line(HEADER),
            r"\midrule",
            *(line(_cells(row)) for row in rows),
            r"\bottomrule",
            r"\end{tabular}",
        ]
    return "\n".join(lines) + "\n"


def _escaped(text: str) -> str:
    return "".join(LATEX.get(letter, letter if letter.isprintable() else "?") for letter in text)


def as_figure(found: Sections) -> str:
    """A dot and an interval for each row that could be deployed. Each section has a scale of its own."""
    panels, top, left = [], 16, MOST_DRAWN
    for title, rows in found.items():
        rows = [r for r in rows if r["deployable"] and r["ratio"] and r["finding"] != "baseline"][:left]
        if rows:
            ends = [row[key] or row["ratio"] for row in rows for key in ("ratio_low", "ratio_high")]
            axis = Axis.logarithmic([1, *ends]) if max(ends) > 3 * min(ends) else Axis.linear([1, *ends])
            panels.append(
                {
                    "title": "".join(c if c.isprintable() else "?" for c in title),
                    "rows": rows,
                    "axis": axis,
                    "top": top,
                }
            )
            top, left = top + 62 + 20 * len(rows), left - len(rows)
    colours = palette(dict.fromkeys(row["corrector"] for rows in found.values() for row in rows))
    return (
        environment()
        .get_template("sweep.svg")
        .render(panels=panels, height=top + 22, colours=colours, mark=MARK, level=LEVEL)
    )
