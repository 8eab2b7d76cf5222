"""send the target period's windows or raw events through an MQTT broker, to `driftsim serve`"""

import argparse

from driftsim.simulator.cli.broker import reach
from driftsim.simulator.cli.options import add_data, add_fields, add_groups, given
from driftsim.simulator.settings import CommonSettings, OutputSettings, Settings
from driftsim.streams.mqtt.settings import BrokerSettings, PublishSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data(parser)
    add_fields(parser, BrokerSettings, "broker")
    add_fields(parser, PublishSettings, "messages")
    add_fields(parser, OutputSettings, "output", "pace", "quiet")
    add_groups(parser, "read", "cut")
    add_fields(parser, CommonSettings, "synthetic data and --delay", "seed")


def main(args: argparse.Namespace) -> int:
    settings, options = Settings.of(**given(args)), PublishSettings(**given(args, PublishSettings))
    broker, topic = reach(args, settings)
    from driftsim.simulator.live.publish import publish

    print(publish(args.data, broker, topic, settings, options))
    return 0
