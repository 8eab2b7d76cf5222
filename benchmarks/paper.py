"""The first paper's power law and error floor after four short source periods, each beside its control."""

from dataclasses import asdict

from common import data_folder, print_row

from driftsim.simulator.studies.claims import power_law
from driftsim.simulator.studies.experiments import conduct
from driftsim.simulator.studies.findings import Curve, floor_ratio, spread
from driftsim.simulator.studies.plan import Plan
from driftsim.simulator.terminal import number

ENRON = {"start": "1998-11-13"}
ROWS = [
    ("enron.csv.gz", "id", ENRON | {"every": "1mo", "split": "2000-07-01"}),
    ("enron.csv.gz", "id", ENRON | {"every": "1w", "split": "2000-07-01"}),
    ("enron.csv.gz", "recency", ENRON | {"every": "1w", "split": "2000-01-01"}),
    ("football.csv.gz", "recency", {"every": "1y", "split": "1950"}),
]
COLUMNS = ["on training loss", "on held-out loss", "share that is drift", "floors", "spread"]

if __name__ == "__main__":
    plan = Plan()
    print_row(["stream", "split", "order", *COLUMNS], header=True)
    for name, roster, options in ROWS:
        for control in (False, True):
            case = {"family": "masked", "nodes": 16, "roster": roster, "repeat": 0, "control": control}
            case["experiments"] = ["training", "sampling"]
            found = conduct(str(data_folder() / name), asdict(plan), case, **options)
            curve, errors = Curve.of([found["training"]], plan), found["sampling"]
            about = [f"{name.partition('.')[0]} {options['every']}", options["split"], roster]
            print_row(
                [
                    *(["its control", "", ""] if control else about),
                    *(power_law(curve, against)[0] for against in ("training", "source")),
                    "" if control else number(curve.drift_share, "z.0%"),
                    "; ".join(f"{floor_ratio(errors, against):.1f}" for against in ("training", "source")),
                    f"{spread(errors):.0%}",
                ]
            )
