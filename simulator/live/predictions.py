"""What `serve` publishes about each window as it opens. docs/live.md gives the fields."""

from typing import Any

from driftsim.simulator.engine.deployment import Deployment
from driftsim.simulator.engine.task import Record
from driftsim.streams.mqtt.consumer import Consumer
from driftsim.streams.mqtt.messages import FORMAT, dumps

LINKS = 10
"""Unless --top-k says."""


class Predictions:
    def __init__(self, deployment: Deployment, consumer: Consumer) -> None:
        self._deployment, self._link, self._topic = deployment, consumer.link, consumer.topics.predictions
        self._count = deployment.settings.prediction.top_k or LINKS
        deployment.pipeline.sinks.append(self)

    def window(self, record: Record) -> None:
        """Only if the next window closes at once. Otherwise a checkpoint must come before the question."""
        if record.scored and self._deployment.pipeline.windower.due:
            self.publish()

    def publish(self) -> None:
        deployment, label = self._deployment, self._deployment.model.timeline.label
        window = deployment.window
        with deployment.asking("links") as links:
            likeliest, expected = links.likeliest(self._count).to_dict("records"), links.expected_links()
            change: Any = deployment.pipeline.engine.tasks["change"].summary()["change"]
        fields = {
            "format": FORMAT,
            "window": window.index,
            "start": label(window.start),
            "end": label(window.end),
            "expected_edges": expected,
            "change": {key: change.get(key) for key in ("status", "at", "date")},
            "corrector": links.deployed,
        }
        room = self._link.room(self._topic)
        while len(message := dumps(fields | {"links": likeliest})) > room and likeliest:
            likeliest = likeliest[: len(likeliest) // 2]
        self._link.send(self._topic, message, 1, keep=True)
