"""The tables of docs/paper.md, from folders that `driftsim study` wrote."""

import json
import sys
from pathlib import Path

from common import print_row

from driftsim.simulator.studies.claims import NO, PARTLY, UNTESTABLE, YES, judge
from driftsim.simulator.studies.plan import Plan

MARKS = {YES: "**yes**", PARTLY: "**partly**", NO: "**no**", UNTESTABLE: "not testable here"}

if __name__ == "__main__":
    folders = [Path(folder) for folder in sys.argv[1:]]
    studies = [json.loads((folder / "study.json").read_bytes()) for folder in folders]
    claims = zip(*(judge(study["cells"], Plan(**study["plan"])) for study in studies), strict=True)
    experiment = None
    for row in claims:
        if row[0].experiment != experiment:
            experiment = row[0].experiment
            print(f"\n{experiment}\n")
            print_row(["claim", "paper", "test", *(folder.name for folder in folders)], header=True)
        # The increments' other conditions differ little from the first, and would triple the table.
        shown = 1 if experiment == "increments" else None
        cells = [
            f"{MARKS[claim.status]}: {'; '.join(list(claim.measured.values())[:shown])}" for claim in row
        ]
        print_row([row[0].statement, row[0].paper, row[0].test, *cells])
