"""export a finished run for Prometheus, on the stream's own time axis"""

import argparse
import shlex
from pathlib import Path

from driftsim.simulator.runs.ownership import METRICS, check_output, is_metrics


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", type=Path, help="a run folder")
    parser.add_argument(
        "--out", metavar="FILE", type=Path, help="the file to write (default: RUN/metrics.om)"
    )
    parser.add_argument("--job", default="driftsim", help="the job label (default: %(default)s)")
    parser.add_argument("--instance", help="the instance label (default: the folder's name)")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier file")


def main(args: argparse.Namespace) -> int:
    out = args.out or args.run / METRICS
    check_output(out, is_metrics, overwrite=args.overwrite)
    from driftsim.simulator.metrics.backfill import backfill
    from driftsim.streams.archive import write_whole
    from driftsim.streams.timeline import label

    done = backfill(args.run, args.job, args.instance or args.run.resolve().name)
    write_whole(out, done.text)
    if not done.own_axis:
        print("Prometheus cannot hold this run's times, so each window stands for a minute.")
    print(
        f"Wrote {out}, from {label(done.first, 'dates')} to {label(done.last, 'dates')} UTC. Load it with:\n"
        f"  promtool tsdb create-blocks-from openmetrics --max-block-duration=8760h {shlex.quote(str(out))} "
        "PROMETHEUS_DATA_FOLDER"
    )
    return 0
