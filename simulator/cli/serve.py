"""score a model on the windows or raw events that come through an MQTT broker"""

import argparse
from pathlib import Path

from driftsim.simulator.cli.broker import reach
from driftsim.simulator.cli.gates import add_gates, exit_status
from driftsim.simulator.cli.options import add_fields, add_groups, given
from driftsim.simulator.cli.run import show
from driftsim.simulator.settings import OutputSettings, Settings
from driftsim.streams.mqtt.settings import BrokerSettings, ServeSettings
from driftsim.streams.settings import ReadSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", type=Path, help="a model file, or an earlier run's folder")
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="the run folder")
    add_fields(parser, BrokerSettings, "broker")
    add_fields(parser, ServeSettings, "messages")
    add_groups(parser, "common", "replay", "sampler", "prediction", "graphs", "change", "metrics")
    add_fields(parser, OutputSettings, "output", "overwrite", "quiet", "checkpoint_every")
    add_fields(parser, ReadSettings, "reading side files", "time_unit", "date_format", "decimal", "encoding")
    add_gates(parser)


def main(args: argparse.Namespace) -> int:
    settings, options = Settings.of(**given(args)), ServeSettings(**given(args, ServeSettings))
    status = exit_status(args)
    broker, topic = reach(args, settings)
    from driftsim.simulator.live.serve import serve

    return status(serve(args.model, broker, topic, args.out, settings, options, show).summary)
