// The listener's page. The server keeps the record; this script shows where the listener stands.

import { $, attempt, complain, onSubmit, request, view } from "/page.js";
import * as sound from "/sound.js";

// Lets a screen reader finish with the key press before the sentence starts.
const PAUSE_S = 0.4;
// After this long, someone else may be in the chair.
const AWAY_MS = 10 * 60_000;
const DRAFT_MS = 2000;
const NOT_SEATED = 401, OUT_OF_TURN = 409;

// The seat is this tab's right to a code. It outlasts a reload, but not the tab.
let seat, releaseCode, state, loaded, draft, draftTimer;

const ask = (path, values) => request(path, { listener: seat.listener, sitting: seat.sitting, ...values });
const act = (action, saying) => attempt(action, { saying, recover });

async function update(path, values) {
  checkNotAway();
  state = await ask(path, values);
  sessionStorage.setItem("seat", JSON.stringify(Object.assign(seat, { active: Date.now() })));
  return show;
}

async function recover(error) {
  if (error.status === OUT_OF_TURN) return update("/state").catch((next) => next.status && leave);
  if (error.status === NOT_SEATED) return leave;
}

const unseated = (message) => Object.assign(new Error(message), { status: NOT_SEATED });

// The browser frees the lock when the tab closes or crashes.
function holdCode() {
  return releaseCode ?? new Promise((resolve, reject) => {
    const held = () => new Promise((release) => {
      releaseCode = release;
      resolve();
    });
    navigator.locks.request(seat.listener, { signal: AbortSignal.timeout(1500) }, held).catch(() => reject(
      unseated("This code is in use in another tab or window. If that is you, go on there. If not, ask for another code."),
    ));
  });
}

const isAway = () => Date.now() - seat.active > AWAY_MS;

function checkNotAway() {
  if (isAway()) throw unseated("After a break, please enter your code again. Your answers are saved.");
}

function leave() {
  sendDraft();
  sound.stopNoise();
  releaseCode?.();
  sessionStorage.removeItem("seat");
  seat = releaseCode = state = loaded = draft = undefined;
  for (const form of document.forms) form.reset();
  $("who").hidden = true;
  view("enter", "code");
}

// A draft is kept here in case the server is down, and there in case the browser is another.
const draftKey = () => ["draft", state.set, state.listener, state.trial].join("/");

function keepDraft(changes) {
  localStorage.setItem(draftKey(), JSON.stringify(Object.assign(draft, changes)));
  draftTimer ??= setTimeout(sendDraft, DRAFT_MS);
}

function sendDraft() {
  if (draftTimer && draft) ask("/draft", { trial: state.trial, ...draft }).catch(() => {});
  clearTimeout(draftTimer);
  draftTimer = undefined;
}

function show() {
  const { trial, practice, sentences, played } = state;
  $("listener").textContent = state.listener;
  $("who").hidden = false;
  draft = played ? JSON.parse(localStorage.getItem(draftKey())) ?? state.draft : undefined;
  if (trial >= practice + sentences) return view("done", "done-title");
  if (state.level_db === null) return showLevel();
  $("trial-title").textContent = trial < practice
    ? `Practice ${trial + 1} of ${practice}`
    : `Sentence ${trial - practice + 1} of ${sentences}`;
  $("bar").value = trial / (practice + sentences);
  $("trial").dataset.step = played ? "respond" : "ready";
  $("remark").textContent = played ? (draft.interrupted ? "This sentence was interrupted, and cannot be played again. Type what you heard of it." : "")
    : trial === 0 && practice ? "These first sentences are practice."
    : trial === practice ? "The test begins now. Leave the volume as it is from here on." : "";
  $("relevel").hidden = state.level_locked;
  if ($("answer").value !== (draft?.text ?? "")) $("answer").value = draft?.text ?? "";
  view("trial", played ? "answer" : "play");
}

function showLevel() {
  if (state.level_db !== null) $("slider").value = state.level_db;
  followSlider();
  view("level", "level-title");
}

function followSlider() {
  const levelDb = $("slider").valueAsNumber;
  $("level-value").textContent = `${levelDb} dB`;
  $("slider").setAttribute("aria-valuetext", `${levelDb} decibels`);
  sound.setGain(levelDb);
}

onSubmit("enter", () => act(async () => {
  if (!$("code").validity.valid) throw new Error($("code").title);
  seat = { listener: $("code").value.trim().toLowerCase(), sitting: crypto.randomUUID() };
  $("typed-code").textContent = seat.listener;
  // The focus is on neither answer, so that a hurried Enter cannot choose one.
  return () => view("confirm", "confirm-title");
}));

for (const [id, is_new] of [["new", true], ["returning", false]]) {
  $(id).addEventListener("click", () => act(async () => {
    await holdCode();
    return update("/enter", { is_new });
  }));
}

for (const id of ["back", "leave"]) $(id).addEventListener("click", () => act(async () => leave));

$("noise").addEventListener("click", () => act(sound.toggleNoise));
$("slider").addEventListener("input", followSlider);
$("relevel").addEventListener("click", () => act(async () => showLevel));

onSubmit("level", () => act(() => {
  sound.stopNoise();
  return update("/level", { level_db: $("slider").valueAsNumber });
}));

$("play").addEventListener("click", () => act(async (stopWaiting) => {
  await sound.openDevice();
  const { trial } = state;
  // The sound is kept in case the reply to "/play" is lost, when the server would not give it again.
  if (loaded?.trial !== trial) loaded = { trial, buffer: await sound.decode(await ask("/sound", { trial })) };
  await update("/play", { trial });
  stopWaiting();
  draft = {};
  keepDraft({ text: "", interrupted: true });
  sound.setGain(state.level_db);
  // The focus stays where it is, so that a screen reader is silent during the sentence.
  $("trial").dataset.step = "playing";
  const whole = await sound.play(loaded.buffer, PAUSE_S);
  keepDraft({ interrupted: !whole });
  sendDraft();
  return () => {
    show();
    if (!whole) complain("The sound device stopped. Check the headphones before you go on.");
  };
}));

// Typing goes into the answer from the moment that the sentence starts, wherever the focus is.
document.addEventListener("keydown", ({ key, ctrlKey, metaKey, altKey }) => {
  const isText = (/^\S$/u.test(key) || key === "Dead") && !metaKey && ctrlKey === altKey;
  if (draft && isText && !$("trial").hidden) $("answer").focus();
});

$("answer").addEventListener("input", () => {
  if (draft) isAway() ? act(checkNotAway) : keepDraft({ text: $("answer").value });
});
addEventListener("pagehide", sendDraft);

onSubmit("trial", () => draft && act(async () => {
  const key = draftKey();
  $("answer").readOnly = true;
  try {
    await update("/answer", { trial: state.trial, ...draft });
  } catch (error) {
    $("answer").readOnly = false;
    throw error;
  }
  draft = undefined;
  localStorage.removeItem(key);
  return () => {
    $("answer").readOnly = false;
    show();
  };
}, "Saving…"));

seat = JSON.parse(sessionStorage.getItem("seat"));
view("enter", "code");
if (seat) {
  $("enter").hidden = true;
  attempt(async () => {
    await holdCode();
    return update("/state");
  }, { recover: async () => leave });
}
