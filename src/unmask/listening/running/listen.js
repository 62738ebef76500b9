// The listening page. The server keeps the record; this script shows where the listener stands.
"use strict";

// Lets a screen reader finish with the key press before the sentence starts.
const PAUSE_S = 0.4;
const $ = (id) => document.getElementById(id);
let state, context, volume, calibration, busy = false;

async function request(path, body) {
  const headers = { "Content-Type": "application/json" };
  let response;
  try {
    response = await fetch(path, body && { method: "POST", headers, body: JSON.stringify(body) });
  } catch {
    throw new Error("The test program is not running. Nothing is lost: ask for it to be started, then try again.");
  }
  if (response.ok) return response;
  throw Object.assign(new Error(await response.text()), { outOfTurn: response.status === 409 });
}

async function update(path, values) {
  state = await (await request(path, { listener: state?.listener, ...values })).json();
}

// Runs one action at a time, and announces what went wrong.
async function attempt(action) {
  if (busy) return;
  busy = true;
  $("problem").textContent = "";
  try {
    await action();
  } catch (error) {
    if (error.outOfTurn) await update("/state").then(show, () => {});
    $("problem").textContent = error.message;
  } finally {
    busy = false;
  }
}

function onSubmit(id, action) {
  $(id).addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(action);
  });
}

// What the tab remembers over a reload: "heard" (played to its end) and "draft".
const memory = (name) => [state.set, state.listener, state.trial, name].join("/");

function view(id, focus) {
  for (const form of document.forms) form.hidden = form.id !== id;
  $("who").textContent = state ? `Listener ${state.listener}` : "";
  $("leave").hidden = !state;
  $(focus).focus();
}

function show() {
  const { trial, practice, sentences } = state;
  if (trial >= practice + sentences) return view("done", "done-title");
  if (state.level_db === null) return showLevel();
  const title = trial < practice
    ? `Practice ${trial + 1} of ${practice}`
    : `Sentence ${trial - practice + 1} of ${sentences}`;
  $("ready-title").textContent = $("respond-title").textContent = title;
  for (const bar of document.querySelectorAll("progress")) bar.value = trial / (practice + sentences);
  if (state.played) {
    $("answer").value = sessionStorage.getItem(memory("draft")) ?? "";
    $("cut").textContent = sessionStorage.getItem(memory("heard"))
      ? "" : "This sentence was interrupted, and cannot be played again. Type what you heard of it.";
    return view("respond", "answer");
  }
  $("phase").textContent = trial === 0 && practice ? "These first sentences are practice."
    : trial === practice ? "The test begins now. Leave the volume as it is from here on." : "";
  $("relevel").hidden = state.level_locked;
  view("ready", "play");
}

function showLevel() {
  if (state.level_db !== null) $("slider").value = state.level_db;
  setLevel($("slider").valueAsNumber);
  view("level", "level-title");
}

function setLevel(levelDb) {
  $("level-value").textContent = `${levelDb} dB`;
  $("slider").setAttribute("aria-valuetext", `${levelDb} decibels`);
  if (volume) volume.gain.value = 10 ** (levelDb / 20);
}

async function openAudio() {
  if (!context) {
    context = new AudioContext();
    volume = new GainNode(context);
    volume.connect(context.destination);
  }
  await context.resume();
}

async function start(response, delayS) {
  const buffer = await context.decodeAudioData(await response.arrayBuffer());
  const source = new AudioBufferSourceNode(context, { buffer });
  source.connect(volume);
  source.start(context.currentTime + delayS);
  return source;
}

function stopCalibration() {
  if (calibration) {
    calibration.onended = null;
    calibration.stop();
  }
  calibration = null;
  $("noise").textContent = "Play the noise";
}

onSubmit("enter", async () => {
  await update("/state", { listener: $("code").value });
  history.replaceState(null, "", `#${state.listener}`);
  show();
  // Two people may be given one code by mistake.
  if (state.trial > 0) $("problem").textContent = `This code has been used before, so its test continues. If you are not ${state.listener}, choose “Change listener”.`;
});

$("noise").addEventListener("click", () => attempt(async () => {
  if (calibration) return stopCalibration();
  await openAudio();
  setLevel($("slider").valueAsNumber);
  calibration = await start(await request("/calibration"), 0);
  calibration.onended = stopCalibration;
  $("noise").textContent = "Stop the noise";
}));

$("slider").addEventListener("input", () => setLevel($("slider").valueAsNumber));
$("relevel").addEventListener("click", () => attempt(showLevel));

onSubmit("level", async () => {
  stopCalibration();
  await update("/level", { level_db: $("slider").valueAsNumber });
  show();
});

onSubmit("ready", async () => {
  await openAudio();
  setLevel(state.level_db);
  const sound = await request("/play", { listener: state.listener, trial: state.trial });
  state.played = true;
  // Focus and labels stay as they are, so that a screen reader is silent during the sentence.
  $("playing").hidden = false;
  try {
    const source = await start(sound, PAUSE_S);
    await new Promise((resolve) => { source.onended = resolve; });
    sessionStorage.setItem(memory("heard"), "yes");
  } finally {
    $("playing").hidden = true;
    show();
  }
});

$("answer").addEventListener("input", () => sessionStorage.setItem(memory("draft"), $("answer").value));

onSubmit("respond", async () => {
  const interrupted = !sessionStorage.getItem(memory("heard"));
  await update("/answer", { trial: state.trial, text: $("answer").value, interrupted });
  sessionStorage.clear();
  show();
});

$("leave").addEventListener("click", () => attempt(() => {
  stopCalibration();
  state = undefined;
  history.replaceState(null, "", location.pathname);
  $("enter").reset();
  $("level").reset();
  view("enter", "code");
}));

// A held Enter key would run through sentences with empty answers.
document.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault();
});

view("enter", "code");
if (location.hash) {
  $("code").value = location.hash.slice(1);
  attempt(() => update("/state", { listener: $("code").value }).then(show));
}
