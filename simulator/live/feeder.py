"""A deployment fed from an MQTT consumer: what whole windows and raw events share."""

from collections import Counter
from time import monotonic
from typing import Any

from driftsim.simulator.engine.deployment import Deployment
from driftsim.simulator.live.predictions import Predictions
from driftsim.simulator.live.stopping import TICK, Stop
from driftsim.simulator.metrics.catalogue import Readings, series
from driftsim.simulator.terminal import note
from driftsim.streams.mqtt.broker import Broker
from driftsim.streams.mqtt.consumer import Consumer, Expected
from driftsim.streams.mqtt.inbox import Inbox
from driftsim.streams.mqtt.settings import ServeSettings

SAY_EVERY, SAVE_EVERY = 2.0, 0.5
LEAST_REDO, BUSY_REDO = 1.0, 5
"""A restart repeats this many seconds of work, or a checkpoint's length, or under load so many times that."""
DRAIN = 8.0
"""Seconds for which a consumer that is stopped goes on with what it has. The rest waits in the journal."""


class Feeder:
    """What the consumer has received, and what it must remember, are in the deployment's journal."""

    consumer: Consumer

    def __init__(self, deployment: Deployment, broker: Broker, topic: str, options: ServeSettings) -> None:
        self._deployment, self._options, model = deployment, options, deployment.model
        assert deployment.pipeline.journal
        self._inbox = Inbox(deployment.pipeline.journal)
        # Some brokers take only small packets, so what the publisher would assume anyway is left out.
        description = model.framing_to_json()
        description["event_format"] = {k: v for k, v in description["event_format"].items() if v or v == []}
        # A publisher of the first release, which may be on another machine, asks for this too.
        description["clusters"] = model.predictor_training.clusters
        hold_out = model.hold_out.name is not None
        self._open(
            Expected(
                broker, topic, model.timeline, model.period.target, model.event_format, hold_out, description
            )
        )
        self._predictions = None if options.no_predictions else Predictions(deployment, self.consumer)
        self._lag: float | None = None
        self._checkpointed = self._checkpoint_takes = 0.0
        self._least_between = deployment.settings.given.get("checkpoint_every", 0.0)
        self._said, self._said_at, self._saved_at = deployment.window.index, 0.0, 0.0
        # The broker must not know a client id that a restart would not.
        self.save()

    @property
    def ended(self) -> bool:
        """Whether the end marker has come, and all before it is scored."""
        raise NotImplementedError

    @property
    def holds_more(self) -> bool:
        """Whether the journal has messages that could yet be scored, even after the end."""
        return False

    def reopen(self) -> None:
        """Forget the end marker, so that the same command takes what was missing."""

    def save(self) -> None:
        raise NotImplementedError

    def score(self, stop: Stop) -> None:
        """Until the stream ends, or a signal comes."""
        self._predict()
        while not (stop.asked or self.ended):
            self._work(TICK, stop)
            if monotonic() - self._saved_at >= SAVE_EVERY:
                self.save()
                self._saved_at = monotonic()
            self._tell()
        if not self.ended:
            self.consumer.leave()
            deadline = monotonic() + DRAIN
            while not self.ended and monotonic() < deadline and self._drain():
                pass
        self.save()

    def rejected(self) -> Counter[str]:
        return self.consumer.rejected

    def readings(self) -> Readings:
        consumer = self.consumer
        readings: Readings = {
            series("broker_connected"): consumer.link.up,
            series("broker_reconnects_total"): consumer.link.losses,
            series("messages_total"): consumer.messages,
            series("backlog_messages"): consumer.backlog,
            series("lag_windows"): consumer.wanted - consumer.index,
        }
        readings |= {} if self._lag is None else {series("lag_seconds"): self._lag}
        return readings | {
            series("messages_rejected_total", reason=reason): count
            for reason, count in self.rejected().items()
        }

    def account(self) -> dict[str, Any]:
        """The summary's `notes` and `transport`."""
        index, rejected = self._deployment.window.index, dict(self.rejected())
        counts = ", ".join(f"{reason} {count:,}" for reason, count in rejected.items() if count)
        notes = [f"What could not be scored as it came: {counts}."] if counts else []
        notes += self._left_over()
        if not self.ended:
            notes.append(f"Stopped before window {index}. The same command, without --overwrite, goes on.")
        transport = {
            "run": self.consumer.run,
            "ended": self.ended,
            "next_window": index,
            "rejected": rejected,
        }
        return {"notes": notes, "transport": transport}

    def _open(self, expected: Expected) -> None:
        raise NotImplementedError

    def _work(self, timeout: float, stop: Stop) -> None:
        """Wait so long for something to arrive, and pass it on."""
        raise NotImplementedError

    def _drain(self) -> bool:
        """Pass on something that has arrived. Return whether there may be more."""
        raise NotImplementedError

    def _left_over(self) -> list[str]:
        raise NotImplementedError

    def _between_windows(self) -> None:
        """A prediction bars checkpoints until its window closes, and a restart repeats all since the last."""
        consumer, began = self.consumer, monotonic()
        worked = sum(self._deployment.watch.seconds.values())
        caught_up = not consumer.backlog and consumer.index == consumer.wanted
        most = max(self._checkpoint_takes * (1 if caught_up else BUSY_REDO), LEAST_REDO)
        if worked - self._checkpointed >= max(most, self._least_between):
            with self._deployment.lock:
                self._deployment.pipeline.checkpoint()
            self._checkpoint_takes = monotonic() - began
            self._checkpointed = worked + self._checkpoint_takes
        self._predict()

    def _predict(self) -> None:
        if self._predictions:
            self._predictions.publish()

    def _say(self, line: str) -> None:
        note(self._deployment.settings, line)

    def _tell(self) -> None:
        index, timeline = self._deployment.window.index, self._deployment.model.timeline
        if index != self._said and monotonic() - self._said_at >= SAY_EVERY:
            self._said, self._said_at = index, monotonic()
            when, scored = timeline.label(timeline.start(index - 1)), self._deployment.pipeline.totals.windows
            self._say(f"Done up to window {index - 1} ({when}): {scored:,} scored.")
