"""property-test a corrector, a link predictor, or a factory(stream) of either; exit 1 if it fails"""

import argparse
import tempfile

from driftsim.correctors.runtime.check_settings import CheckSettings
from driftsim.simulator.cli.options import add_fields, given


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("plug_in", metavar="FILE.py:NAME", help="or the name of a corrector or of a baseline")
    add_fields(parser, CheckSettings, "search")


def main(args: argparse.Namespace) -> int:
    from hypothesis.configuration import set_hypothesis_home_dir

    # Otherwise hypothesis leaves a cache in the user's folder.
    with tempfile.TemporaryDirectory() as scratch:
        set_hypothesis_home_dir(scratch)
        from driftsim.correctors.testing import run_checks

        report = run_checks(args.plug_in, **given(args, CheckSettings))
        set_hypothesis_home_dir(None)
    print(report)
    return 1 if report.failed else 0
