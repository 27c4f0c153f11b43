/** Calls `onChunk(pcm, level)` with 16-bit samples and their level from 0 to 1. */
export async function openMicrophone(onChunk) {
  if (!navigator.mediaDevices) throw new Error("Browsers offer the microphone only on localhost or HTTPS.");
  // The browser's clean-up changes voices, so it is turned off.
  const audio = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  const stream = await navigator.mediaDevices.getUserMedia({ audio }).catch((error) => {
    throw new Error(`The microphone cannot be used: ${error.message}.`);
  });
  const context = new AudioContext();
  await context.audioWorklet.addModule(new URL("capture.js", import.meta.url));
  const options = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
  const capture = new AudioWorkletNode(context, "capture", options);
  capture.port.onmessage = ({ data }) => {
    const power = data.reduce((sum, sample) => sum + (sample / 32768) ** 2, 1e-9) / data.length;
    onChunk(data, Math.max(0, 1 + Math.log10(power) / 6));
  };
  context.createMediaStreamSource(stream).connect(capture);
  return {
    rate: context.sampleRate,
    close() {
      capture.port.onmessage = null;
      for (const track of stream.getTracks()) track.stop();
      context.close();
    },
  };
}

export function toWav(chunks, rate) {
  const size = chunks.reduce((sum, chunk) => sum + chunk.byteLength, 0);
  const format = [new Uint16Array([1, 1]), new Uint32Array([rate, 2 * rate]), new Uint16Array([2, 16])];
  const length = (n) => new Uint32Array([n]);
  const header = ["RIFF", length(36 + size), "WAVEfmt ", length(16), ...format, "data", length(size)];
  return new File([...header, ...chunks], "recording.wav", { type: "audio/wav" });
}
