"""Feed a deployment from an MQTT consumer."""

import json
import secrets
from dataclasses import astuple
from time import monotonic
from typing import Any

import numpy as np

from driftsim.simulator.engine.deployment import Deployment
from driftsim.simulator.live.stopping import TICK, Stop
from driftsim.simulator.metrics.catalogue import Readings, series
from driftsim.simulator.settings import Settings
from driftsim.simulator.terminal import note
from driftsim.streams.mqtt.broker import Broker
from driftsim.streams.mqtt.consumer import Consumer, Expected
from driftsim.streams.mqtt.sequencer import Binding, Delivery
from driftsim.streams.snapshots import Snapshot

SAY_EVERY = 2.0


class Intake:
    """A consumer joined to a deployment. What the consumer must remember goes in the deployment's journal."""

    def __init__(
        self, deployment: Deployment, broker: Broker, topic: str, settings: Settings, max_gap: int
    ) -> None:
        self._deployment, self._settings, self._model = deployment, settings, deployment.model
        model, journal = self._model, deployment.pipeline.journal
        assert journal
        self._journal = journal
        facts = json.loads(journal.get("intake") or "{}")
        self._name = facts.get("name") or secrets.token_hex(6)
        self._hold_out = model.predictor_training.hold_out is not None
        # Some brokers take only small packets, so what the publisher would assume anyway is left out.
        description = model.framing_to_json()
        description["event_format"] = {k: v for k, v in description["event_format"].items() if v or v == []}
        self.consumer = Consumer(
            broker,
            topic,
            Expected(
                model.timeline,
                model.period.target,
                model.event_format,
                self._hold_out,
                description,
            ),
            self._name,
            deployment.window.index,
            Binding(*facts["binding"]) if facts.get("binding") else None,
            max_gap,
            lambda line: note(settings, line),
        )
        self.consumer.sequencer.end = facts.get("end")
        self.consumer.rejected.update(facts.get("rejected", {}))
        self._facts = facts
        self._lag: float | None = None
        self._said, self._said_at = deployment.window.index, 0.0
        self._remember()

    def score(self, stop: Stop) -> bool:
        """Return whether the stream has ended."""
        consumer = self.consumer
        while not (stop.asked or consumer.exhausted):
            if delivery := consumer.take(TICK):
                self._deliver(delivery, stop)
            self._remember()
            self._tell()
        if stop.asked:
            consumer.leave()
            # `publish` sends these again, but to a script they have been acknowledged.
            while not consumer.resent and (delivery := consumer.take(0)):
                self._deliver(delivery, Stop())
        self._remember()
        return consumer.exhausted and self._deployment.window.index == consumer.sequencer.wanted

    def _deliver(self, delivery: Delivery, stop: Stop) -> None:
        self._remember()
        deployment, binding, last = self._deployment, self.consumer.sequencer.binding, delivery.snapshot
        assert binding
        for index in range(deployment.window.index, last.index + 1):
            if stop.asked and self.consumer.resent:
                return
            snapshot = last if index == last.index else self._empty(index)
            deployment.feed(snapshot, index >= binding.score_from)
            self.consumer.scored(deployment.window.index)
        self._lag = monotonic() - delivery.arrived

    def _empty(self, index: int) -> Snapshot:
        start, end = self._model.timeline.starts([index, index + 1]).tolist()
        return Snapshot(index, start, end, held_out=np.empty(0, bool) if self._hold_out else None)

    def _remember(self) -> None:
        sequencer = self.consumer.sequencer
        facts = {
            "name": self._name,
            "binding": sequencer.binding and astuple(sequencer.binding),
            "end": sequencer.end,
            "rejected": dict(self.consumer.rejected),
        }
        if facts != self._facts:
            self._journal.put("intake", json.dumps(facts))
            self._facts = facts

    def _tell(self) -> None:
        index, timeline = self._deployment.window.index, self._model.timeline
        if index != self._said and monotonic() - self._said_at >= SAY_EVERY:
            self._said, self._said_at = index, monotonic()
            when, scored = timeline.label(timeline.start(index - 1)), self._deployment.pipeline.totals.windows
            note(self._settings, f"Done up to window {index - 1} ({when}): {scored:,} scored.")

    def readings(self) -> Readings:
        consumer = self.consumer
        readings: Readings = {
            series("broker_connected"): consumer.link.up,
            series("messages_total"): consumer.messages,
            series("lag_windows"): consumer.sequencer.wanted - consumer.index,
        }
        readings |= {} if self._lag is None else {series("lag_seconds"): self._lag}
        return readings | {
            series("messages_rejected_total", reason=reason): count
            for reason, count in consumer.rejected.items()
        }

    def account(self, ended: bool) -> dict[str, Any]:
        """The summary's `notes` and `transport`."""
        consumer, index = self.consumer, self._deployment.window.index
        binding, early = consumer.sequencer.binding, sorted(at for _, at in list(consumer.sequencer.early))
        counts = ", ".join(f"{reason} {count:,}" for reason, count in consumer.rejected.items() if count)
        notes = [f"Messages that could not be scored as they came: {counts}."] if counts else []
        if early and not ended:
            notes.append(
                f"Windows that came early or in part, to be sent again: {len(early):,}, from {early[0]}."
            )
        if not ended:
            notes.append(f"Stopped before window {index}. The same command, without --overwrite, goes on.")
        transport = {
            "run": binding and binding.run,
            "ended": ended,
            "next_window": index,
            "rejected": dict(consumer.rejected),
        }
        return {"notes": notes, "transport": transport}
