"""Feed a deployment with whole windows, from senders that cut their own."""

from time import monotonic

from driftsim.simulator.live.feeder import Feeder
from driftsim.simulator.live.stopping import Stop
from driftsim.streams.mqtt.consumer import Expected
from driftsim.streams.mqtt.sequencer import Delivery
from driftsim.streams.mqtt.window_consumer import WindowConsumer
from driftsim.streams.snapshots import Snapshot


class WindowFeeder(Feeder):
    consumer: WindowConsumer

    def _open(self, expected: Expected) -> None:
        index = self._deployment.window.index
        self.consumer = WindowConsumer(expected, self._inbox, index, self._options.max_gap, self._say)

    @property
    def ended(self) -> bool:
        return self.consumer.exhausted and self._deployment.window.index == self.consumer.wanted

    @property
    def holds_more(self) -> bool:
        return self.consumer.sequencer.end_is_guess and bool(self.consumer.sequencer.early)

    def reopen(self) -> None:
        self.consumer.leave()
        self.consumer.sequencer.end, self.consumer.sequencer.end_is_guess = None, False
        self.save()

    def save(self) -> None:
        self.consumer.save()

    def _work(self, timeout: float, stop: Stop) -> None:
        if delivery := self.consumer.take(timeout):
            self._deliver(delivery, stop)

    def _drain(self) -> bool:
        # Nobody waits for the windows of `publish`, which sends them again.
        if delivery := not self.consumer.run and self.consumer.take(0):
            self._deliver(delivery, Stop())
        return bool(delivery)

    def _deliver(self, delivery: Delivery, stop: Stop) -> None:
        deployment, binding, last = self._deployment, self.consumer.sequencer.binding, delivery.snapshot
        assert binding
        while (window := deployment.window).index <= last.index:
            if stop.asked and self.consumer.run:
                return
            snapshot = (
                last
                if window.index == last.index
                else Snapshot(window.index, float(window.start), float(window.end))
            )
            deployment.feed(snapshot, window.index >= binding.score_from)
            self.consumer.scored(window.index + 1)
            if window.index + 1 >= binding.score_from:
                self._between_windows()
        self._lag = monotonic() - delivery.arrived

    def _left_over(self) -> list[str]:
        if not (early := sorted(index for _, index in list(self.consumer.sequencer.early))):
            return []
        timeline, index = self._deployment.model.timeline, self._deployment.window.index
        first = f"{early[0]} ({timeline.label(timeline.start(early[0]))})"
        if self.ended and not self.holds_more:
            return [f"Windows past the end marker's, left out: {len(early):,}, from {first}."]
        note = f"Windows that came early or in part, and wait in the journal: {len(early):,}, from {first}."
        cure = f" Unless that date is wrong, give the same command again, and send from window {index}."
        return [note + cure * self.ended]
