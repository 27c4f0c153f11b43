"""The console in a browser. It is one module so that one server and one browser serve it all."""

import re

import numpy as np
from playwright.sync_api import expect

from earmark import Earmark
from earmark.services.schemas.results import LiveEvent
from tests.console.driving import (
    MICROPHONE,
    button,
    field,
    file,
    give,
    picture,
    press,
    proxied,
    slow,
    until,
)
from tests.console.firefox import firefox
from tests.servers import bearer, wait_for
from tests.signals import clip, enrolment, media, silence, sound, wav

SOME_SPEECH = re.compile(r"about ([2-9]|1\d) of 20 s|That is enough")
LONG_NAME = "Maria Magdalena Wolfeschlegelsteinhausenbergerdorff-Featherstonehaugh"


def voice(name):
    return file(f"{name}.wav", wav(clip(name)))


def enrol(demo, gallery, **speakers):
    for name, sample in speakers.items():
        demo.send("/enroll", wav(clip(sample)), speaker=name, gallery=gallery).raise_for_status()


def names_in(demo, gallery):
    return [s["speaker"] for s in demo.http.get(f"/speakers?gallery={gallery}").json()["items"]]


def test_samples_and_late_answers(page, visit):
    visit("recognise")
    assert "secret" not in page.url
    speaker, heard = page.locator("#speaker-answer"), page.locator("#sound-answer")
    with slow(page, "**/identify?*") as asked:
        press(page, "voice-a")
        asked()
        press(page, "music")
        expect(speaker).to_have_text("Nobody is speaking.")
    expect(heard.locator(".verdict")).to_have_text("music")
    expect(page.locator("#recognise .outbox")).to_be_empty()
    expect(speaker).to_have_text("Nobody is speaking.")

    with slow(page, "**/identify?*") as asked:
        press(page, "voice-a")
        asked()
        page.select_option("#gallery", "default")
    expect(page.locator("#recognise .outbox")).to_be_empty()
    expect(speaker).not_to_contain_text("voice-a")

    page.go_back()
    expect(page.locator("#gallery")).to_have_value("demo")
    press(page, "voice-a")
    expect(speaker.locator(".verdict")).to_have_text("voice-a")
    picture(page, "recognise")
    give(page, "recognise-input", file("notes.wav", b"plain words"))
    expect(speaker.get_by_role("alert")).to_have_text(re.compile(r"not audio.* or M4A\.$"))

    with slow(page, "**/speakers?*") as asked:
        press(page, "Speakers")
        asked()
        page.select_option("#gallery", "default")
        expect(page.locator("#speaker-list")).to_contain_text("Nobody yet")
    expect(page.locator("#speaker-list")).to_contain_text("Nobody yet")


def test_keys_and_links(page, address, demo, unique):
    page.goto(f"{address}/#gallery=typo")
    field(page, "Key").fill("wrong")
    press(page, "Continue")
    expect(page.locator("#key-reason")).to_contain_text("wrong, or has been revoked")
    picture(page, "key")
    field(page, "Key").fill("listen")
    press(page, "Continue")
    expect(page.locator("nav").get_by_role("button")).to_have_text(["Recognise"])
    expect(page.locator("#missing")).to_contain_text("no gallery “typo”")
    expect(page.locator("#gallery")).to_have_value("typo")

    enrol(demo, unique, Ada="voice-a")
    page.locator("#gallery").focus()
    page.select_option("#gallery", unique)
    press(page, "voice-a")
    expect(page.locator("#speaker-answer .verdict")).to_have_text("Ada")
    demo.http.delete(f"/galleries/{unique}")
    press(page, "Change key")
    field(page, "Key").fill("secret")
    press(page, "Continue")
    expect(page.locator("nav").get_by_role("button")).to_have_count(4)


def test_the_api_page_needs_no_internet_and_can_send_requests(page, address):
    complaints = []
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.goto(f"{address}/docs")
    page.get_by_text("/health", exact=True).click()
    press(page, "Try it out")
    press(page, "Execute")
    expect(page.locator(".request-url")).to_contain_text(f"{address}/health")
    expect(page.locator(".live-responses-table")).to_contain_text('"ok"')
    assert not complaints


def test_listening_live_until_the_key_or_the_server_goes(page, visit, demo):
    page.add_init_script(MICROPHONE)
    speaker, status = page.locator("#speaker-answer"), page.locator("#status")
    with proxied(demo) as own_proxy, Earmark(demo.store) as service:
        key = service.keys.create("kitchen", "recognition")
        demo.send("/enroll", wav(enrolment("voice-b")), speaker="b", gallery="home")
        service.speakers.update("b", gallery="home", display_name="Bo")
        wait_for(lambda: demo.http.get("/access", headers=bearer(key)).is_success)
        visit("recognise", "home", key=key, at=own_proxy)
        press(page, "Listen live")
        expect(page.locator("#live-log")).to_contain_text("Bo")
        service.keys.revoke("kitchen")
        expect(status).to_contain_text("revoked")
        expect(speaker).to_have_text("Not listening.")
        picture(page, "live")

        press(page, "Listen live")
        expect(page.locator("#key-reason")).to_contain_text("revoked")
        field(page, "Key").fill("listen")
        press(page, "Continue")
        expect(speaker.locator(".verdict")).to_be_visible()
    expect(status).to_contain_text("connection to the server was lost")
    expect(speaker).to_have_text("Not listening.")
    assert page.evaluate("microphone.tracks.map(track => track.readyState)") == ["ended"] * 2
    demo.http.delete("/galleries/home")


def test_the_live_log_follows_ends_and_revisions(page, visit):
    def tell(socket):
        for state, seconds, label, revised in [
            ("start", 1, "knock", False),
            ("end", 3, "knock", False),
            ("start", 1, "dog", True),
            ("end", 5, "dog", False),
            ("start", 7, None, False),
        ]:
            event = LiveEvent(
                kind="sound",
                state=state,
                seconds=seconds,
                label=label,
                posterior=0.9,
                revised=revised,
            )
            socket.send(event.model_dump_json())

    page.route_web_socket("**/stream?*", tell)
    visit("recognise")
    press(page, "Listen live")
    expect(page.locator("#live-log strong")).to_have_text(["Unknown sound", "dog"])
    expect(page.locator("#live-log .row").last).to_contain_text("4.0 s")
    expect(page.locator("#sound-answer")).to_have_text("Unknown sound")
    press(page, "Stop")
    expect(page.locator("#sound-answer")).to_have_text("Not listening.")


def test_a_recording_is_counted_discarded_or_kept_for_a_retry(page, visit, demo, unique):
    page.add_init_script(MICROPHONE)
    visit("speakers")
    answer, status, sent = page.locator("#enrol-answer"), page.locator("#status"), []
    page.on("request", lambda request: "/enroll?" in request.url and sent.append(request))
    press(page, "Record")
    expect(status).to_contain_text("name first")
    field(page, "Name").fill("Bo")

    page.evaluate("() => { microphone.permission = new Promise(grant => window.grant = grant) }")
    press(page, "Record")
    until(page, lambda: page.evaluate("microphone.tracks.length"))
    press(page, "Recognise")
    page.evaluate("grant()")
    until(page, lambda: page.evaluate("microphone.tracks[0].readyState") == "ended")

    page.go_back()
    page.evaluate("() => { microphone.gain = 0; microphone.noise = 0.3 }")
    press(page, "Record")
    expect(answer).to_have_text("No speech is heard: about 0 of 20 s.")
    page.select_option("#gallery", "default")
    expect(status).to_have_text("The recording was discarded.")
    press(page, "Record")
    press(page, "Cancel")
    expect(button(page, "Record")).to_be_focused()
    assert not sent

    field(page, "Into gallery").fill(unique)
    page.evaluate("() => { microphone.gain = 0.03; microphone.noise = 0 }")
    press(page, "Record")
    expect(answer).to_contain_text(SOME_SPEECH)
    page.context.set_offline(True)
    press(page, "Stop")
    expect(status).to_contain_text("cannot be reached")
    picture(page, "retry")
    page.context.set_offline(False)
    field(page, "Name").fill("Someone else")
    press(page, "Try again")
    expect(answer).to_contain_text("Added 1 recording to Bo")
    assert names_in(demo, unique) == ["Bo"]
    demo.http.delete(f"/galleries/{unique}")


def test_enrolling_and_managing_speakers(page, visit, demo):
    name = '=1+1<img src=x onerror="throw 1"></b>'
    visit("speakers")
    answer, status = page.locator("#enrol-answer"), page.locator("#status")
    field(page, "Name").fill(name)
    field(page, "Into gallery").fill("office")
    press(page, "Recognise")
    page.reload()
    press(page, "Speakers")
    give(page, "enrol-input", voice("voice-b"))
    expect(page.locator("#gallery")).to_have_value("office")
    give(page, "enrol-input", voice("voice-b"))
    expect(answer).to_contain_text("Nothing new")
    picture(page, "speakers")

    dropped = page.evaluate_handle(
        """async () => {
            const [transfer, path] = [new DataTransfer(), "console/samples/clips/voice-a.opus"];
            transfer.items.add(new File([await (await fetch(path)).blob()], "wrong.opus"));
            return transfer;
        }"""
    )
    with slow(page, "**/enroll?*") as asked:
        page.dispatch_event("#enrol-input", "drop", {"dataTransfer": dropped})
        asked()
        page.select_option("#gallery", "demo")
    expect(status).to_contain_text(f"Added 1 recording to {name} in office")
    expect(page.locator("#speaker-list a")).to_have_text(["voice-a", "voice-b"])

    page.select_option("#gallery", "office")
    expect(status).to_be_empty()
    page.get_by_role("link", name=name).press("Enter")
    press(page, "Play wrong.opus")
    until(page, lambda: page.evaluate("document.getElementById('kept-player').currentTime > 0"))
    assert page.locator("main img").count() == 0
    press(page, "Remove wrong.opus")
    expect(page.locator("#recordings .row")).to_contain_text(["voice-b.wav"])
    expect(page.locator("#recordings .row")).to_have_count(1)
    expect(button(page, "Play voice-b.wav")).to_be_focused()

    page.get_by_label("Name, or another").fill("Bo")
    press(page, "Rename")
    expect(page.get_by_role("heading", name="Bo")).to_be_visible()
    with page.expect_download() as download:
        press(page, "Export")
    assert download.value.suggested_filename == "Bo.json"
    assert '"audio"' in download.value.path().read_text()
    field(page, "Display name").fill(LONG_NAME)
    press(page, "Set display name")
    expect(page.get_by_role("heading", name=LONG_NAME)).to_be_visible()
    picture(page, "speaker")
    press(page, "Recognise")
    press(page, "voice-b")
    expect(page.locator("#speaker-answer .verdict")).to_have_text(LONG_NAME)
    page.set_viewport_size({"width": 360, "height": 760})
    label = page.locator("#speaker-answer .bar span").first
    assert label.evaluate("node => node.scrollWidth <= node.clientWidth")

    press(page, "Speakers")
    page.get_by_label("Chance of naming a stranger").fill("0.5")
    press(page, "Save")
    expect(status).to_contain_text("saved")
    assert demo.http.get("/galleries/office").json()["false_accept_rate"] == 0.005
    page.get_by_role("link", name=LONG_NAME).press("Enter")
    press(page, "Delete speaker")
    expect(page.locator("#speaker-list")).to_contain_text("Nobody yet")
    expect(answer).to_be_empty()
    press(page, "Delete gallery")
    expect(page.locator("#gallery option")).not_to_contain_text(["office"])


def test_a_timeline_outlives_reloads_and_its_voices_can_be_named(page, visit, demo, jobs_held):
    parts = [clip("voice-a"), silence(1), clip("voice-b"), silence(1), clip("voice-a")]
    meeting = file("board.2024.webm", media(np.concatenate(parts), "webm", "libopus"))
    enrol(demo, "board", Ada="voice-a")
    visit("timeline", "board")
    state, names = page.locator("#timeline-state"), page.locator(".heading strong")
    with jobs_held():
        give(page, "timeline-input", voice("stranger"))
        expect(state).to_contain_text("Listening")
        page.reload()
        press(page, "Cancel")
        expect(state).to_contain_text("cancelled")
        give(page, "timeline-input", meeting)
        expect(state).to_contain_text("board.2024")
        page.reload()
        expect(state).to_contain_text("Listening")
        page.context.set_offline(True)
        expect(page.locator("#outage")).to_contain_text("Trying again")
    page.context.set_offline(False)
    expect(names).to_have_text([re.compile(n) for n in ("^Ada", "^Unknown", "Events", "Sounds")])
    expect(page.locator("#outage")).to_be_empty()
    expect(page.locator("#recent a").first).to_have_text("board.2024")
    expect(page.locator(".heading").first).to_contain_text(re.compile(r"0:\d\d · \d+%"))

    give(page, "timeline-notes", meeting)
    player = page.locator("#timeline-player")
    expect(player).to_be_visible()
    assert not [question for question in page.questions if "same recording" in question]
    page.locator(".turn").first.press("Enter")
    until(page, lambda: player.evaluate("p => p.currentTime > 0.5 && !p.seeking"))
    player.evaluate("p => { p.currentTime = 12; p.play() }")
    until(page, lambda: player.evaluate("p => p.currentTime > 12.6"))

    page.get_by_label("Name for Unknown").fill("Bo")
    press(page, "Save name")
    expect(names.nth(1)).to_contain_text("Bo")
    page.reload()
    expect(names.nth(1)).to_contain_text("Bo")
    with page.expect_download() as download:
        press(page, "CSV")
    assert download.value.suggested_filename == "board.2024.csv"
    assert '"Bo"' in download.value.path().read_text()
    found = demo.send("/identify", wav(clip("voice-b")), gallery="board")
    assert found.json()["speaker"] == "Bo"
    demo.http.delete("/galleries/board")


def test_a_remembered_voice_is_merged_and_its_appearances_listed(page, visit, demo):
    enrol(demo, "radio", Ada="voice-a")
    visit("timeline", "radio")
    page.get_by_label("Remember voices").check()
    give(page, "timeline-input", file("news.wav", wav(np.tile(clip("voice-b"), 3))))
    expect(page.locator("#timeline-answer")).to_be_visible()
    page.reload()
    page.get_by_role("button", name="Listen to").press("Enter")
    until(page, lambda: page.evaluate("document.getElementById('kept-player').currentTime > 0"))
    page.get_by_label("Name for").fill("ada")
    press(page, "Use Ada")
    press(page, "Save name")
    page.locator(".heading").get_by_role("link", name="Ada").press("Enter")
    expect(page.locator("#appearances")).to_contain_text("news")
    assert "Merge" in page.questions[-1]
    assert names_in(demo, "radio") == ["Ada"]
    page.locator("#appearances summary").press("Enter")
    press(page, "Forget this recording")
    expect(page.locator("#appearances")).to_contain_text("Nothing yet")
    demo.http.delete("/galleries/radio")


def test_an_hour_is_readable_and_doubt_shows(page, visit):
    visit("timeline")
    press(page, "Try a sample")
    expect(page.locator("#waveform")).to_be_visible()
    picture(page, "timeline")

    def stretch_to_an_hour(route):
        job = route.fetch().json()
        result, turns = job["result"], job["result"]["speakers"]
        result["duration_seconds"] = 3600
        result["speakers"] = [
            turns[n % 2] | {"start": 8 * n, "end": 8 * n + 7, "posterior": 0.99 if n else 0.71}
            for n in range(450)
        ]
        route.fulfill(json=job)

    page.route(re.compile(r"/jobs/\d+\?"), stretch_to_an_hour)
    page.reload()
    blocks = page.locator(".lane").first.locator(".block")
    expect(blocks.first).to_contain_text("? 71%")
    looks = [blocks.nth(n).evaluate("b => getComputedStyle(b).backgroundImage") for n in (0, 1)]
    assert "gradient" in looks[0]
    assert looks[1] == "none"
    width = blocks.first.bounding_box()["width"]
    assert width > 30
    press(page, "Zoom in")
    assert blocks.first.bounding_box()["width"] > 1.9 * width
    page.locator(".turn").last.press("Enter")
    expect(page.locator("#ruler")).to_contain_text("59:50")
    picture(page, "hour")
    press(page, "Fit")
    assert page.locator("#chart").evaluate("chart => chart.scrollWidth === chart.clientWidth")


def test_teaching_a_classifier(page, visit, jobs_held):
    visit("classifiers")
    answer, details = page.locator("#example-answer"), page.locator("#classifier-details")
    expect(page.get_by_role("table")).to_contain_text("rooster")
    field(page, "Classifier name").fill("home")
    press(page, "Speakers")
    press(page, "Classifiers")
    for label in ("beep", "wind"):
        field(page, "Class").fill(label)
        clips = [file(f"{label}{seed}.wav", wav(sound(label, seed))) for seed in range(4)]
        give(page, "example-input", *clips)
        expect(answer).to_contain_text(f"Added 4 examples of {label} to home")
    field(page, "Class").blur()
    field(page, "Class").fill("Wind")
    press(page, "Use wind")
    give(page, "example-input", *clips)
    expect(answer).to_contain_text("Added no examples of wind")

    details.locator("summary").first.press("Enter")
    press(page, "Play beep0.wav")
    until(page, lambda: page.evaluate("document.getElementById('kept-player').currentTime > 0"))
    page.answer = False
    press(page, "Remove beep1.wav")
    assert "beep1.wav" in until(page, lambda: page.questions)[0]
    page.answer = True
    press(page, "Remove beep0.wav")
    expect(details.locator("summary").first).to_contain_text("3 examples")
    expect(button(page, "Remove beep1.wav")).to_be_focused()
    expect(answer).to_be_empty()

    with jobs_held():
        press(page, "Train")
        expect(details).to_contain_text("Training…")
        page.reload()
        press(page, "Cancel")
        expect(details).to_contain_text("was cancelled")
        press(page, "Train")
        expect(details).to_contain_text("Training…")
    expect(page.get_by_role("table").locator("td")).to_have_text(["3", "", "", "4"])
    details.locator("summary").first.press("Enter")
    picture(page, "classifiers")
    press(page, "Recognise")
    give(page, "recognise-input", file("new.wav", wav(sound("beep", 9))))
    expect(page.locator("#sound-answer .verdict")).to_have_text("beep")
    press(page, "Classifiers")
    press(page, "Delete classifier")
    expect(page.locator("#classifier option")).to_have_text(["builtin"])


def test_the_main_flows_in_firefox(address, tmp_path):
    (tmp_path / "ada.wav").write_bytes(wav(clip("voice-a")))
    with firefox(tmp_path) as user:
        user.browser.navigate(f"{address}/#screen=speakers&key=secret")
        user.type("#speaker-name", "Ada")
        user.type("#speaker-gallery", "firefox")
        user.choose("#enrol-input input", tmp_path / "ada.wav")
        user.sees("#speaker-list", "Ada")
        user.press("Record")
        user.sees("#enrol-answer", "No speech is heard")  # Its pretend microphone plays a tone.
        user.press("Cancel")
        user.press("Recognise")
        user.press("voice-a")
        user.sees("#speaker-answer .verdict", "Ada")
        user.press("Timeline")
        user.press("Try a sample")
        user.sees("#waveform")
        user.type(".naming input", "Bo")
        user.press("Save name")
        user.sees("#lanes", "Bo")
        user.browser.refresh()
        user.sees("#lanes", "Bo")
        user.press("Classifiers")
        user.sees("table", "rooster")
