import re
import signal

from earmark.integrations import commands, home_assistant
from earmark.integrations.commands import Answer, Commands
from earmark.integrations.home_assistant import Assistant, Room
from earmark.services.schemas.results import LiveEvent
from tests.servers import wait_for

AWKWARD = ["a/b", "a+b", "a#b", "a b", "A B", "a_b", "ベル", "{{ 1 }}", '"', "$SYS"]
# What Home Assistant takes for a discovery topic.
DISCOVERY = re.compile(r"homeassistant/\w+/[a-zA-Z0-9_-]+/[a-zA-Z0-9_-]+/config")
NOBODY, EMPTY_BOX = '{"state": "None"}', '{"name": ""}'


def event(kind, state, label):
    return LiveEvent(kind=kind, state=state, seconds=1, label=label, posterior=0.9)


def opened(broker, room):
    room.set_available(True)
    wait_for(lambda: any(payload == "online" for _, payload in list(broker.messages)))
    return {config["name"]: config for config in broker.configs().values()}


def test_every_name_stays_text_and_has_its_own_sensor(broker):
    with Room(broker.url, "Zoë's #1/+", AWKWARD) as room:
        sensors = opened(broker, room)
        configs = broker.configs()
        assert all(map(DISCOVERY.fullmatch, configs))
        for key in ("unique_id", "state_topic"):
            assert len({config[key] for config in configs.values()}) == len(AWKWARD) + 4
        assert {config["device"]["name"] for config in configs.values()} == {"Earmark Zoë's #1/+"}
        for name in AWKWARD:
            room.tell(event("speaker", "start", name))
        topic = sensors["Event"]["state_topic"]
        wait_for(lambda: len(broker.values(topic)) == len(AWKWARD))
    assert broker.names(sensors["Speaker"]["state_topic"]) == AWKWARD
    assert {told["event_type"] for told in broker.values(topic)} <= set(
        sensors["Event"]["event_types"]
    )
    broker.shows(sensors["Speaker"]["availability_topic"], "offline")


def test_a_sensor_is_on_until_the_last_of_its_sounds_ends(broker):
    with Room(broker.url, "hall", ["bell"]) as room:
        opened(broker, room)
        for state in ("start", "start", "end", "end"):
            room.tell(event("sound", state, "bell"))
        room.tell(event("sound", "start", "taught-since"))
        broker.shows("earmark/hall/sound/taught-since", "ON")
        assert broker.payloads("earmark/hall/sound/bell") == ["OFF", "ON", "OFF"]
        assert "taught-since" in {config["name"] for config in broker.configs().values()}


def test_the_sensors_of_classes_that_are_gone_are_removed(broker):
    with Room(broker.url, "hall", ["bell", "dog"]) as room:
        opened(broker, room)
    with Room(broker.url, "hall", ["bell"]):
        broker.shows("homeassistant/binary_sensor/earmark_hall/sound_dog/config", "")
    assert "bell" in {config["name"] for config in broker.configs().values()}


def test_a_frozen_broker_holds_nothing_up(broker):
    with Assistant(broker.url, "voice", None) as assistant:
        broker.shows("earmark/voice/availability", "online")
        broker.process.send_signal(signal.SIGSTOP)
        for _ in range(1000):  # Minutes, if each waited.
            assistant.tell(Answer(speaker="voice-a"))
        broker.process.send_signal(signal.SIGCONT)
        wait_for(lambda: broker.names("earmark/voice/speaker"))
    assert "Enroll" not in {config["name"] for config in broker.configs().values()}


def test_a_room_names_a_speaker_only_while_they_speak(broker):
    with Room(broker.url, "hall", []) as room:
        opened(broker, room)
        for state in ("start", "end", "start"):
            room.tell(event("speaker", state, "voice-a"))
        room.set_available(False)
        broker.shows("earmark/hall/availability", "offline")
    states = [told["state"] for told in broker.values("earmark/hall/speaker")]
    assert states == ["None", "voice-a", "None", "voice-a", "None"]


def test_what_an_earlier_run_showed_is_cleared_before_the_device_is_back(broker, enrolled):
    with Assistant(broker.url, "voice", Commands(enrolled)):
        broker.shows("earmark/voice/availability", "online")
    before = broker.messages[: broker.messages.index(("earmark/voice/availability", "online"))]
    assert {("earmark/voice/speaker", NOBODY), ("earmark/voice/enroll", EMPTY_BOX)} <= set(before)


def test_the_name_of_a_command_runs_out(broker, monkeypatch):
    monkeypatch.setattr(home_assistant, "_REFRESH_EVERY_S", 0.01)
    with Assistant(broker.url, "voice", None) as assistant:
        broker.shows("earmark/voice/availability", "online")
        assistant.tell(Answer(speaker="voice-a"))
        wait_for(lambda: broker.payloads("earmark/voice/event"))
        assert broker.values("earmark/voice/speaker")[-1]["state"] == "voice-a"
        monkeypatch.setattr(home_assistant, "_NAME_LASTS_S", 0)
        broker.shows("earmark/voice/speaker", NOBODY)


def test_the_box_shows_an_enrolment_until_it_lapses(broker, enrolled, monkeypatch):
    monkeypatch.setattr(home_assistant, "_REFRESH_EVERY_S", 0.01)
    given = Commands(enrolled)
    given.enroll_next("early")
    with Assistant(broker.url, "voice", given):
        wait_for(lambda: broker.values("earmark/voice/enroll").count({"name": "early"}) > 1)
        monkeypatch.setattr(commands, "_ENROLMENT_LAPSES_S", 0)
        given.enroll_next("early")
        broker.shows("earmark/voice/enroll", EMPTY_BOX)


def test_a_retained_name_does_not_start_an_enrolment(broker, enrolled):
    topic = "earmark/voice/enroll/set"
    broker.client.publish(topic, "old", retain=True)
    broker.shows(topic, "old")
    with Assistant(broker.url, "voice", Commands(enrolled)):
        broker.shows("earmark/voice/availability", "online")
        broker.client.publish(topic, b"new")
        broker.shows("earmark/voice/enroll", '{"name": "new"}')
    assert {"name": "old"} not in broker.values("earmark/voice/enroll")
