// The experimenter's page. Its key lives only in this script, and only while the page is in view.

import { $, attempt, complain, onSubmit, request, view } from "/page.js";
import { stopNoise, toggleNoise } from "/sound.js";

const REFRESH_MS = 3000;
const WRONG_KEY = 401;
let key, shown = {};

async function refresh(path, values) {
  const pieces = await request(path, { key, ...values });
  for (const [id, html] of Object.entries(key ? pieces : {})) {
    // The server has escaped all text. Unchanged pieces keep their focus and scrolling.
    if (shown[id] !== html) $(id).innerHTML = shown[id] = html;
  }
}

function lock() {
  key = undefined;
  shown = {};
  stopNoise();
  for (const id of ["progress", "levels"]) $(id).replaceChildren();
  $("open").hidden = true;
  view("unlock", "key");
}

const recover = async (error) => error.status === WRONG_KEY && lock;

onSubmit("unlock", () => attempt(async () => {
  key = $("key").value;
  $("key").value = "";
  await refresh("/overview");
  return () => {
    if (!key) return;
    $("open").hidden = false;
    view("calibrate", "listeners-title");
  };
}, { recover: async () => lock }));

onSubmit("calibrate", () => attempt(() => {
  stopNoise();
  const [measured_db_spl, level_db_spl] = ["measured", "wanted"].map((id) => {
    const typed = $(id).value.trim().replace(",", ".").replace(/\s*dB( SPL)?$/i, "");
    if (!typed && id === "wanted") return null;
    if (!/^\d+(\.\d*)?$/.test(typed)) throw new Error("Give each level as a number, such as 65.5.");
    return Number(typed);
  });
  return refresh("/calibrate", { measured_db_spl, level_db_spl });
}, { saying: "Saving…", recover }));

$("noise").addEventListener("click", () => attempt(toggleNoise));
$("lock").addEventListener("click", lock);
// A listener who finds this tab behind their own finds it locked.
document.addEventListener("visibilitychange", () => document.hidden && key && lock());

setInterval(async () => {
  if ($("open").hidden) return;
  try {
    await refresh("/overview");
    $("stale").textContent = "";
  } catch (error) {
    if (error.status !== WRONG_KEY) return $("stale").textContent = error.message;
    lock();
    complain(error.message);
  }
}, REFRESH_MS);

lock();
