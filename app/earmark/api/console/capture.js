// An audio worklet that hands the microphone's samples to the page, a tenth of a second at a time.

class Capture extends AudioWorkletProcessor {
  samples = [];

  process([[channel = []]]) {
    this.samples.push(...channel);
    if (this.samples.length >= sampleRate / 10) {
      this.port.postMessage(Int16Array.from(this.samples, (s) => 32767 * Math.max(-1, Math.min(1, s))));
      this.samples = [];
    }
    return true;
  }
}

registerProcessor("capture", Capture);
