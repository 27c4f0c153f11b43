"""Devices that Home Assistant discovers over MQTT. Names travel only as JSON values."""

import hashlib
import json
import logging
import re
import threading
import time
from collections import Counter
from collections.abc import Iterable
from typing import Any, Self

from paho.mqtt.client import MQTTMessage

from earmark import __version__
from earmark.errors import EarmarkError
from earmark.integrations.commands import GUEST, Answer, Commands
from earmark.integrations.mqtt import Broker
from earmark.services.schemas.results import LiveEvent

_DISCOVERY = "homeassistant"
_NO_STATE = "None"  # Home Assistant shows it as unknown.
_NAME_LASTS_S = 60  # Long enough for a slow language model to carry out the command.
_REFRESH_EVERY_S = 1

_log = logging.getLogger(__name__)


def topic_part(name: str) -> str:
    """Safe in a topic and as a discovery id, and different for different names."""
    plain = re.sub(r"[^a-z0-9_-]+", "_", name.lower())[:40]
    if plain == name:
        return name
    return f"{plain.strip('_')}-{hashlib.sha256(name.encode()).hexdigest()[:8]}".lstrip("-")


class _Device:
    """Has a connection of its own, and so its own last will."""

    def __init__(self, broker: str, name: str, event_types: list[str]) -> None:
        self._name, self._id = name, f"earmark_{topic_part(name)}"
        self._base = f"earmark/{topic_part(name)}"
        self._broker = Broker(broker, self._id, f"{self._base}/availability")
        self._broker.subscribe(f"{_DISCOVERY}/+/{self._id}/+/config", self._erase_if_outdated)
        self._announce(
            "sensor",
            "speaker",
            "Speaker",
            value_template="{{ value_json.state }}",
            json_attributes_topic=f"{self._base}/speaker",
            icon="mdi:account-voice",
        )
        self._announce("event", "event", "Event", event_types=event_types)
        # Home Assistant shows its last state again when a device comes back, which sets off
        # automations. So a name stays only while it is true, and each connection clears it.
        self._broker.retain(f"{self._base}/speaker", json.dumps({"state": _NO_STATE}))

    def set_available(self, available: bool) -> None:
        self._broker.retain(f"{self._base}/availability", "online" if available else "offline")

    def __enter__(self) -> Self:
        self._broker.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._broker.close()

    def _announce(self, component: str, path: str, name: str, **more: Any) -> None:
        key = path.replace("/", "_")
        config = {
            "name": name,
            "unique_id": f"{self._id}/{key}",
            "state_topic": f"{self._base}/{path}",
            "availability_topic": f"{self._base}/availability",
            "device": {"identifiers": [self._id], "name": f"Earmark {self._name}"},
            "origin": {"name": "Earmark", "sw_version": __version__},
            **more,
        }
        self._broker.retain(f"{_DISCOVERY}/{component}/{self._id}/{key}/config", json.dumps(config))

    def _publish(self, path: str, **values: Any) -> None:
        """Not retained, so that the broker keeps nobody's name."""
        self._broker.publish(f"{self._base}/{path}", json.dumps(values))

    def _erase_if_outdated(self, message: MQTTMessage) -> None:
        """An earlier run may have had other classes."""
        if message.retain and not self._broker.retains(message.topic):
            self._broker.erase(message.topic)


class Room(_Device):
    """What one source hears."""

    def __init__(self, broker: str, name: str, labels: Iterable[str]) -> None:
        kinds = [f"{kind}_{state}" for kind in ("speaker", "sound") for state in ("start", "end")]
        super().__init__(broker, name, kinds)
        self._going_on: Counter[str] = Counter()
        for kind, label in [("speaker", None), *(("sound", label) for label in [None, *labels])]:
            self._sensor(kind, label)

    def tell(self, event: LiveEvent) -> None:
        if (event.kind, event.state) == ("speaker", "start"):
            state = event.label or GUEST
            self._publish("speaker", state=state, speaker=event.label, posterior=event.posterior)
        path = self._sensor(event.kind, event.label)
        self._count(path, self._going_on[path] + (1 if event.state == "start" else -1))
        self._publish("event", event_type=f"{event.kind}_{event.state}", **event.model_dump())

    def set_available(self, available: bool) -> None:
        for path in self._going_on:
            self._count(path, 0)
        super().set_available(available)

    def _sensor(self, kind: str, label: str | None) -> str:
        """Its path. A class that was taught since the start is announced now."""
        if kind == "speaker":
            path, name = "speech", "Speech"
        elif label is None:
            path, name = "unknown_sound", "Unknown sound"
        else:
            path, name = f"sound/{topic_part(label)}", label.replace("_", " ")
        if path not in self._going_on:
            self._announce("binary_sensor", path, name, device_class="sound")
            self._count(path, 0)
        return path

    def _count(self, path: str, count: int) -> None:
        if path == "speech" and count <= 0 < self._going_on[path]:
            self._publish("speaker", state=_NO_STATE)
        self._going_on[path] = max(0, count)
        self._broker.retain(f"{self._base}/{path}", "ON" if count > 0 else "OFF")


class Assistant(_Device):
    """Who gives the voice commands. With `commands`, it has a text box that starts an enrolment."""

    def __init__(self, broker: str, name: str, commands: Commands | None) -> None:
        super().__init__(broker, name, ["speaker", "guest", "failed"])
        self._commands = commands
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._named_at: float | None = None
        self._in_box = ""
        if commands:
            topic = f"{self._base}/enroll/set"
            self._announce(
                "text",
                "enroll",
                "Enroll",
                command_topic=topic,
                value_template="{{ value_json.name }}",
                max=200,
            )
            self._broker.retain(f"{self._base}/enroll", json.dumps({"name": ""}))
            self._broker.subscribe(topic, lambda message: self._take_name(message, commands))
        self.set_available(True)

    def __enter__(self) -> Self:
        threading.Thread(target=self._keep_fresh, daemon=True).start()
        return super().__enter__()

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        super().__exit__()

    def tell(self, answer: Answer) -> None:
        """Returns once the broker has it, so that an automation can read who is speaking."""
        kind = "failed" if answer.failed else "speaker" if answer.speaker else "guest"
        state = _NO_STATE if answer.failed else answer.speaker or GUEST
        with self._lock:
            self._named_at = time.monotonic()
            self._publish("speaker", state=state, **answer.model_dump())
        self._publish("event", event_type=kind, **answer.model_dump())
        self._refresh()
        self._broker.confirm()

    def _keep_fresh(self) -> None:
        while not self._closed.wait(_REFRESH_EVERY_S):
            self._refresh()

    def _refresh(self) -> None:
        with self._lock:
            if self._named_at is not None and time.monotonic() - self._named_at > _NAME_LASTS_S:
                self._named_at = None
                self._publish("speaker", state=_NO_STATE)
            enrolling = self._commands.enrolling if self._commands else ""
            # A name is said again and again, since it is not retained and either end may restart.
            if enrolling or self._in_box:
                self._in_box = enrolling
                self._publish("enroll", name=enrolling)

    def _take_name(self, message: MQTTMessage, commands: Commands) -> None:
        if message.retain:  # It would start again at every connection.
            return
        try:
            commands.enroll_next(message.payload.decode())
        except (EarmarkError, UnicodeDecodeError) as error:
            _log.warning("That name cannot be enrolled: %s", error)
        self._refresh()
