"""A connection to an MQTT broker that nothing has to wait for."""

import logging
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from earmark.integrations.addresses import split_address

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEP_ALIVE_S, _LONGEST_WAIT_S, _CONFIRM_WITHIN_S = 20, 10, 0.25

_log = logging.getLogger(__name__)


class Broker:
    """While it is away, events are dropped, since a late one would set off an automation wrongly.

    What is retained is published again at each connection, so the broker need remember nothing.
    """

    def __init__(self, address: str, client_id: str, availability_topic: str) -> None:
        parts = split_address(address, "The broker", list(_PORTS))
        self._availability_topic = availability_topic
        self._retained = {availability_topic: "offline"}
        self._subscriptions: list[str] = []
        self._lock = threading.Lock()
        self._receipt: MQTTMessageInfo | None = None
        self._trouble: str | None = None
        self._up = False  # Connected, and all that is retained has been sent.
        # With a fixed id, the last will of a lost connection comes before the next one's `online`.
        self._client = client = Client(CallbackAPIVersion.VERSION2, client_id)
        if parts.username:
            client.username_pw_set(unquote(parts.username), unquote(parts.password or ""))
        if parts.scheme == "mqtts":
            client.tls_set()
        client.will_set(availability_topic, "offline", retain=True)
        client.reconnect_delay_set(1, _LONGEST_WAIT_S)
        client.on_socket_open = _send_at_once
        client.on_connect = self._connected
        client.on_disconnect = self._disconnected
        # It is called while the error is being handled, and is not given it.
        client.on_connect_fail = lambda *_: self._note(f"cannot be reached: {sys.exception()}")
        client.connect_async(
            parts.hostname or "", parts.port or _PORTS[parts.scheme], _KEEP_ALIVE_S
        )

    def subscribe(self, topic: str, take: Callable[[MQTTMessage], None]) -> None:
        """Before `start`."""
        self._subscriptions.append(topic)
        self._client.message_callback_add(topic, lambda _, __, message: take(message))

    def start(self) -> None:
        self._client.loop_start()

    def publish(self, topic: str, payload: str) -> None:
        if self._up:
            self._client.publish(topic, payload)

    def retain(self, topic: str, payload: str) -> None:
        with self._lock:
            if self._retained.get(topic) != payload:
                self._retained[topic] = payload
                if self._up:
                    self._client.publish(topic, payload, retain=True)

    def retains(self, topic: str) -> bool:
        return topic in self._retained

    def erase(self, topic: str) -> None:
        self._client.publish(topic, retain=True)

    def confirm(self) -> None:
        """Wait a moment until the broker has all that was published, unless it is known to lag."""
        topic = self._availability_topic
        with suppress(RuntimeError):  # The connection was lost meanwhile.
            if self._up and (not self._receipt or self._receipt.is_published()):
                # It answers in order. This message does no harm if it is sent again later.
                receipt = self._client.publish(topic, self._retained[topic], qos=1, retain=True)
                self._receipt = receipt
                receipt.wait_for_publish(_CONFIRM_WITHIN_S)

    def close(self) -> None:
        self.retain(self._availability_topic, "offline")
        connected = self._up
        self._client.disconnect()
        if connected:  # Otherwise its thread may be in the middle of a slow attempt.
            self._client.loop_stop()

    def _connected(self, client: Client, _: Any, __: Any, reason: ReasonCode, ___: Any) -> None:
        if reason.is_failure:
            self._note(f"refused the connection: {reason}")
            return
        _log.info("Connected to the MQTT broker.")
        self._trouble = self._receipt = None
        for topic in self._subscriptions:
            client.subscribe(topic)
        with self._lock:
            # Availability last, so that no stale state shows.
            for topic in sorted(self._retained, key=self._availability_topic.__eq__):
                client.publish(topic, self._retained[topic], retain=True)
            self._up = True

    def _disconnected(self, *_: Any) -> None:
        self._up = False

    def _note(self, trouble: str) -> None:
        if trouble != self._trouble:
            _log.warning("The MQTT broker %s. Trying again.", trouble)
        self._trouble = trouble


def _send_at_once(_: Client, __: Any, connection: Any) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
