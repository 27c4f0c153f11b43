import { call, listAll, part, request, upload } from "./api.js";
import { chosen, refreshContext } from "./context.js";
import { attempt, button, byId, count, download, el, empty, notes, quiet, required, show } from "./dom.js";
import { audioInput } from "./input.js";

const ADVISED_S = 20;
let enrolled = [];

const speakerName = () => required("speaker-name", "Type the speaker's name first.");
const galleryPath = () => `galleries/${part(chosen().gallery)}`;

function showProgress(seconds, text, warnings = []) {
  const bar = el("progress", { max: ADVISED_S, value: seconds, ariaLabel: "Speech so far" });
  show(byId("enrol-answer"), el("p", {}, text), bar, notes(warnings));
}

async function enrol(files) {
  show(byId("enrol-answer"));
  const gallery = required("speaker-gallery", "Type a gallery's name.");
  const answer = await upload("enroll", files, { speaker: speakerName(), gallery });
  const missing = Math.ceil(answer.remaining_speech_seconds);
  const advice = missing ? `About ${missing} s more would help.` : "That is enough.";
  await refreshContext({ gallery });
  await refresh();
  showProgress(answer.speech_seconds, `${answer.speaker} is enrolled, with ${answer.speech_seconds.toFixed(1)} s of speech. ${advice}`, answer.warnings);
}

function onSpeech(seconds) {
  const before = enrolled.find((each) => each.speaker === byId("speaker-name").value.trim());
  const total = seconds + (before?.speech_seconds ?? 0);
  showProgress(total, total < ADVISED_S ? `Keep talking: about ${Math.floor(total)} of ${ADVISED_S} s.` : "That is enough. Press Stop.");
}

async function remove(question, path, query) {
  if (!confirm(`${question} This cannot be undone.`)) return;
  await request("DELETE", path, { query });
  await refreshContext();
  await refresh();
}

function speakerRow(speaker) {
  const path = `speakers/${part(speaker.speaker)}`;
  const query = { gallery: speaker.gallery };
  const recordings = speaker.recordings.map(({ id, speech_seconds, created_at }) =>
    el(
      "div",
      { className: "row" },
      quiet(`Recording ${id} · ${speech_seconds.toFixed(1)} s · ${new Date(created_at).toLocaleString()}`, "span"),
      speaker.recordings.length > 1 && button("Remove", () => remove(`Remove recording ${id}?`, `${path}/recordings/${id}`, query), "small danger"),
    ),
  );
  async function rename() {
    const name = prompt("Display name", speaker.display_name ?? "");
    if (name === null) return;
    await call("PATCH", path, { query, body: JSON.stringify({ display_name: name || null }) });
    await refresh();
  }
  const save = async () => download(await (await request("GET", `${path}/export`, { query })).blob(), "speaker.json");
  const facts = [speaker.display_name, `${speaker.speech_seconds.toFixed(0)} s of speech`, count(recordings.length, "recording")];
  return el(
    "details",
    {},
    el("summary", {}, el("strong", {}, speaker.speaker), quiet(facts.filter(Boolean).join(" · "), "span")),
    recordings,
    el(
      "div",
      { className: "actions" },
      button("Set display name", rename, "small"),
      button("Export", save, "small"),
      button("Delete speaker", () => remove(`Erase ${speaker.speaker} and their recordings?`, path, query), "small danger"),
    ),
  );
}

audioInput(byId("enrol-input"), { onAudio: enrol, several: true, check: speakerName, onSpeech });
byId("gallery-form").onsubmit = (event) => {
  event.preventDefault();
  const body = JSON.stringify({ false_accept_rate: byId("gallery-rate").value / 100 || null });
  attempt(event.target, async () => {
    await call("PATCH", galleryPath(), { body });
    show(byId("status"), notes([{ detail: "The gallery's setting is saved." }]));
  });
};
byId("gallery-delete").onclick = ({ target }) =>
  attempt(target, () => remove(`Erase the gallery ${chosen().gallery} and everyone in it?`, galleryPath()));

export async function refresh() {
  const { gallery } = chosen();
  byId("speaker-gallery").value = gallery;
  const { false_accept_rate: rate } = await call("GET", galleryPath());
  byId("gallery-rate").value = rate ? Number((100 * rate).toPrecision(6)) : "";
  enrolled = await listAll("speakers", { gallery });
  show(byId("speaker-list"), enrolled.length ? enrolled.map(speakerRow) : empty("Nobody yet. Enrol the first speaker above."));
}
