// One control for giving audio: drop files, choose them, or record.

import { attempt, el, quiet, show } from "./dom.js";
import { openMicrophone, toWav } from "./microphone.js";

const SPEECH_LEVEL = 0.3;
const running = new Set();

/** The microphone must not stay open on a screen that no longer shows it. */
export const stopListening = () => running.forEach((stop) => stop());

/** A button that turns the microphone on and off. `begin` returns {onChunk, onStop}. */
export function microphoneButton(label, meter, begin) {
  const node = el("button", { type: "button", ariaPressed: "false" }, label);
  let microphone, listener;
  function stop() {
    if (!running.delete(stop)) return;
    microphone.close();
    Object.assign(node, { ariaPressed: "false", textContent: label });
    meter.hidden = true;
    listener?.onStop();
  }
  async function start() {
    stopListening();
    listener = null;
    microphone = await openMicrophone((pcm, level) => {
      meter.value = level;
      listener?.onChunk(pcm, level);
    });
    running.add(stop);
    try {
      listener = begin(microphone.rate, stop);
    } catch (error) {
      stop();
      throw error;
    }
    Object.assign(node, { ariaPressed: "true", textContent: "Stop" });
    meter.hidden = false;
  }
  node.onclick = () => (running.has(stop) ? stop() : node.ariaBusy || attempt(node, start));
  return node;
}

/**
 * `onAudio(files)` does the work. `check()` may throw to refuse a recording before it starts, and
 * `onSpeech(seconds)` hears roughly how much has been said.
 */
export function audioInput(node, { onAudio, several = false, check, onSpeech }) {
  const submit = (files) => files.length && attempt(node, () => onAudio(files));
  const meter = el("meter", { hidden: true, high: 0.92, ariaLabel: "Microphone level" });
  const picker = el("input", { type: "file", multiple: several, hidden: true });
  picker.onchange = () => {
    submit([...picker.files]);
    picker.value = "";
  };
  const record = microphoneButton("Record", meter, (rate) => {
    check?.();
    const chunks = [];
    let spoken = 0;
    return {
      onChunk(pcm, level) {
        chunks.push(pcm);
        if (level > SPEECH_LEVEL) spoken += pcm.length / rate;
        onSpeech?.(spoken);
      },
      onStop: () => submit([toWav(chunks, rate)]),
    };
  });
  record.className = "primary";
  const choose = el("button", { type: "button", onclick: () => picker.click() }, several ? "Choose files" : "Choose a file");
  const actions = el("div", { className: "actions" }, record, choose);
  node.className = "drop";
  node.ondragover = (event) => {
    event.preventDefault();
    node.classList.add("over");
  };
  node.ondragleave = () => node.classList.remove("over");
  node.ondrop = (event) => {
    event.preventDefault();
    node.classList.remove("over");
    submit([...event.dataTransfer.files]);
  };
  show(node, actions, meter, picker, quiet("or drop audio or video here"));
  return { actions, meter };
}
