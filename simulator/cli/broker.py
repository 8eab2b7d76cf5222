"""The first step of `publish` and `serve`."""

import argparse
from typing import TYPE_CHECKING

from driftsim.simulator.cli.options import given
from driftsim.simulator.settings import Settings
from driftsim.simulator.terminal import note
from driftsim.streams.mqtt.settings import BrokerSettings

if TYPE_CHECKING:
    from driftsim.streams.mqtt.broker import Broker


def reach(args: argparse.Namespace, settings: Settings) -> tuple["Broker", str]:
    """The broker and the topic, tried before anything slow is loaded."""
    from driftsim.streams.mqtt.broker import Broker
    from driftsim.streams.mqtt.client import probe

    options = BrokerSettings(**given(args, BrokerSettings))
    broker = probe(Broker.of(options), options.connect_timeout, lambda line: note(settings, line))
    return broker, options.topic
