import { call, orNull, part, read, readAll, upload } from "./api.js";
import { caption, isDoubtful, lane, openChart, playStretch } from "./chart.js";
import { button, byId, card, download, el, empty, failure, notes, quiet, row, show } from "./dom.js";
import { eraseButton, forgetButton } from "./erasing.js";
import { audioInput, filePicker } from "./input.js";
import { isUnfinished, progressOf } from "./jobs.js";
import { changing, link, place, redraw } from "./place.js";
import { sampleMeeting } from "./samples.js";
import { voiceHeading, voicesOf } from "./voices.js";
import { clock, count, plain, when } from "./words.js";

// By job. Neither the server nor the browser's storage keeps a timeline's audio, so it lasts until a reload.
const files = new Map();

const titleOf = (job) => job.name ?? `Timeline ${job.id}`;
const destination = () => ({ gallery: place().gallery, classifier: place().classifier, remember: byId("remember").checked });

async function build([file], fields) {
  const conclude = changing();
  const job = await upload("timeline", [file], fields);
  files.set(job.id, file);
  conclude({ job: job.id, gallery: job.gallery });
}

/** Gives each segment a `name` and a `hue`. */
function painted(segments, unknown) {
  const labels = [...new Set(segments.map(({ label }) => label))];
  return segments.map((each) => ({ ...each, name: each.label ?? unknown, hue: each.label && 260 + 137 * labels.indexOf(each.label) }));
}

function turnRow(segment) {
  const { start, end, name, hue } = segment;
  const chip = el("span", { className: `chip ${hue === null ? "unknown" : ""} ${isDoubtful(segment) ? "doubtful" : ""}`, style: { "--hue": hue } });
  const parts = [quiet(`${clock(start)} to ${clock(end)}`, "span"), chip, el("span", {}, caption(name, segment))];
  return el("button", { type: "button", className: "turn", onclick: () => playStretch(segment) }, parts);
}

function fileRequest(job) {
  function attach([file]) {
    if (![file.name, file.name.replace(/\.[^.]+$/, "")].includes(job.name) && !confirm(`This timeline was made from ${titleOf(job)}. Is ${file.name} the same recording?`)) return;
    files.set(job.id, file);
    redraw();
  }
  return el("div", { className: "note row" }, "The recording itself is not kept. Choose it again to listen, or to enrol a voice.", filePicker("Choose it again", attach));
}

function exportButton(job, format) {
  const name = `${titleOf(job)}.${format}`;
  const save = async () => download(await call("GET", `jobs/${job.id}/result`, { query: { format }, as: "blob" }), name);
  return button(format.toUpperCase(), save, "small");
}

function showResult(job) {
  const { result } = job;
  const [file, voices] = [files.get(job.id), voicesOf(result)];
  const looks = new Map(voices.map(({ voice, name, hue }) => [voice, { name, hue }]));
  const turns = result.speakers.map((turn) => ({ ...turn, ...looks.get(turn.voice) }));
  const events = painted(result.events, "Unknown sound");
  const facts = [clock(result.duration_seconds), count(voices.length, "voice"), count(events.length, "event"), job.gallery];
  show(byId("timeline-title"), el("h2", {}, titleOf(job)), quiet(facts.filter(Boolean).join(" · "), "span"));
  show(byId("timeline-notes"), notes(result.warnings), !file && fileRequest(job));
  byId("timeline-answer").hidden = false;
  openChart(job, file);
  show(
    byId("lanes"),
    voices.map((voice) => lane(voiceHeading(job, voice, file), turns.filter((turn) => turn.voice === voice.voice))),
    lane(el("strong", {}, "Events"), events),
    lane(el("strong", {}, "Sounds"), painted(result.sounds, "Unknown sound")),
  );
  const forget = result.recording_id && job.gallery && forgetButton(titleOf(job), result.recording_id, job.gallery, { job: null });
  show(byId("exports"), quiet("Export", "span"), ["json", "csv", "rttm", "vtt"].map((format) => exportButton(job, format)), forget);
  show(byId("turns"), [...turns, ...events].sort((a, b) => a.start - b.start).map(turnRow));
}

function stateOf(job, signal) {
  if (job?.kind !== "timeline") return failure(new Error("This timeline has expired, or was deleted."));
  if (isUnfinished(job)) return card(titleOf(job), progressOf(job, "Listening", signal));
  return card(titleOf(job), job.status === "failed" ? failure(new Error(plain(job.error))) : quiet("This timeline was cancelled."));
}

function recentRow(job, signal) {
  const open = String(job.id) === place().job;
  const facts = [job.gallery, when(job.created_at), job.status !== "succeeded" && job.status];
  const title = Object.assign(link({ job: job.id, gallery: job.gallery ?? place().gallery }, titleOf(job)), { ariaCurrent: String(open) });
  const erase = eraseButton("Remove", `${titleOf(job)} from this list`, `jobs/${job.id}`, { next: open ? { job: null } : {} });
  const entry = row(el("span", {}, title, " ", quiet(facts.filter(Boolean).join(" · "), "span")), erase);
  return el("div", {}, entry, isUnfinished(job) && !open && progressOf(job, "Listening", signal));
}

const { controls, submit } = audioInput(byId("timeline-input"), { send: build, destination });
controls.append(button("Try a sample", async () => submit([await sampleMeeting()])));

export function enter() {
  byId("timeline-answer").hidden = true;
}

export async function draw(signal) {
  const id = place().job;
  const job = id && (await read(`jobs/${part(id)}`, { signal }).catch(orNull));
  const recent = await readAll("jobs", { query: { kind: "timeline" }, signal });
  const finished = job?.kind === "timeline" && job.result;
  show(byId("timeline-state"), id && !finished && stateOf(job, signal));
  if (finished) showResult(job);
  else enter();
  const rows = recent.reverse().map((each) => recentRow(each, signal));
  show(byId("recent"), rows.length ? rows : empty("Drop a meeting, a call or a programme above to see its timeline."));
}
