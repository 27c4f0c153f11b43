import { openStream, upload } from "./api.js";
import { chosen } from "./context.js";
import { button, byId, el, empty, failure, load, notes, percent, quiet, show } from "./dom.js";
import { audioInput, microphoneButton } from "./input.js";

const SAMPLES = ["voice-a", "voice-b", "stranger", "music"];
const [speakerNode, soundNode] = [byId("speaker-answer"), byId("sound-answer")];

function bar(name, share, className = "") {
  const fill = el("div", { className: "fill", style: { width: `${100 * share}%` } });
  const parts = [el("span", { title: name }, name), el("div", { className: "track" }, fill), el("span", {}, percent(share))];
  return el("div", { className: `bar ${className}` }, parts);
}

const verdict = (text) => el("p", { className: "verdict" }, text);

function showSpeaker(answer) {
  const [best] = answer.candidates;
  const cautious = !answer.speaker && best?.posterior > 0.5;
  show(
    speakerNode,
    verdict(answer.speaker ?? "Unknown voice"),
    answer.candidates.map((candidate) => bar(candidate.speaker, candidate.posterior)),
    answer.unlisted_posterior > 0.001 && bar("others", answer.unlisted_posterior, "unknown"),
    bar("unknown", answer.unknown_posterior, "unknown"),
    cautious && quiet("Likely, but not sure enough to give a name. More speech would help."),
    notes(answer.warnings),
  );
}

function showSound(answer) {
  const known = 1 - answer.unknown_posterior;
  show(
    soundNode,
    verdict(answer.label ?? "Unknown sound"),
    answer.classes.slice(0, 3).map((each) => bar(each.label, known * each.posterior)),
    bar("unknown", answer.unknown_posterior, "unknown"),
    notes(answer.warnings),
  );
}

async function recognise(files) {
  const { gallery, classifier } = chosen();
  const player = byId("recognise-player");
  load(player, files[0]);
  player.hidden = false;
  const fail = (node) => (error) => show(node, error.code === "no_speech" ? empty("Nobody is speaking.") : failure(error));
  await Promise.all([
    upload("identify", files, { gallery }).then(showSpeaker, fail(speakerNode)),
    upload("classify-clip", files, { classifier }).then(showSound, fail(soundNode)),
  ]);
}

function listenLive(rate, stop) {
  const socket = openStream({ ...chosen(), sample_rate: rate });
  socket.onmessage = ({ data }) => {
    const answer = JSON.parse(data);
    if (answer.type === "error") return show(byId("status"), failure(new Error(answer.detail)));
    if (answer.identify) showSpeaker(answer.identify);
    else show(speakerNode, empty("Listening for a voice…"));
    if (answer.classify) showSound(answer.classify);
  };
  socket.onerror = () => show(byId("status"), failure(new Error("The live connection failed.")));
  socket.onclose = stop;
  return {
    onChunk: (pcm) => socket.readyState === WebSocket.OPEN && socket.send(pcm),
    onStop() {
      socket.onerror = socket.onclose = null;
      socket.close();
    },
  };
}

const { actions, meter } = audioInput(byId("recognise-input"), { onAudio: recognise });
actions.append(microphoneButton("Listen live", meter, listenLive));
for (const name of SAMPLES) {
  const fetchSample = async () => (await fetch(`console/samples/clips/${name}.opus`)).blob();
  byId("samples").append(button(name, async () => recognise([await fetchSample()]), "small"));
}

export function refresh() {
  show(speakerNode, empty("Record or drop a clip to see who it is."));
  show(soundNode, empty("Its class will appear here."));
}
