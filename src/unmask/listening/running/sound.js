// Playing sounds, and noticing when the device does not.

import { $, request, sleep } from "/page.js";

const DEVICE_MS = 3000;
export const DEVICE_FAILED = "The sound device is not working. Check the headphones, then try again.";
let context, noise, gainDb = 0;

// Succeeds only once the device's clock runs, so that no sentence is spent on a dead one.
export async function openDevice() {
  try {
    context ??= new AudioContext();
    const before = context.currentTime, deadline = performance.now() + DEVICE_MS;
    context.resume().catch(() => {});
    while (context.state !== "closed" && performance.now() < deadline) {
      if (context.state === "running" && context.currentTime > before) return;
      await sleep(10);
    }
  } catch { /* Reported below. */ }
  dropDevice();
  throw new Error(DEVICE_FAILED);
}

function dropDevice() {
  context?.close().catch(() => {});
  context = undefined;
}

export const decode = (bytes) => context.decodeAudioData(bytes);

export function setGain(db) {
  gainDb = db;
  if (noise) noise.volume.gain.value = 10 ** (db / 20);
}

function start(buffer, delayS) {
  const volume = new GainNode(context, { gain: 10 ** (gainDb / 20) });
  const source = new AudioBufferSourceNode(context, { buffer });
  source.connect(volume).connect(context.destination);
  source.start(context.currentTime + delayS);
  return { source, volume };
}

// Tells whether the sound was played to its end without a break.
export async function play(buffer, delayS) {
  const watch = new AbortController(), options = { signal: watch.signal };
  const whole = await new Promise((resolve) => {
    const fail = () => resolve(false);
    start(buffer, delayS).source.onended = () => resolve(true);
    context.addEventListener("statechange", () => context.state === "running" || fail(), options);
    context.addEventListener("error", fail, options);
    navigator.mediaDevices?.addEventListener("devicechange", fail, options);
    setTimeout(fail, 1000 * (delayS + buffer.duration) + DEVICE_MS);
  }).catch(() => false);
  watch.abort();
  if (!whole) dropDevice();
  return whole;
}

export function stopNoise() {
  noise?.source.stop();
  noise = undefined;
  $("noise").textContent = "Play the noise";
}

export async function toggleNoise() {
  if (noise) return stopNoise();
  await openDevice();
  noise = start(await decode(await request("/calibration")), 0);
  const { source } = noise;
  source.onended = () => noise?.source === source && stopNoise();
  $("noise").textContent = "Stop the noise";
}
