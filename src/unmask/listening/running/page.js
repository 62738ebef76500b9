// What both pages need: requests, one action at a time, and messages in view.

const PATIENCE_MS = 10_000;
// Longer than the gap in a double click, so that its second half cannot act on the next step.
const SETTLE_MS = 600;

export const $ = (id) => document.getElementById(id);
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let busy = false;

// Gives the reply's JSON, or its bytes. A refusal is thrown with its `status`.
export async function request(path, body) {
  const options = { signal: AbortSignal.timeout(PATIENCE_MS) };
  if (body) {
    const headers = { "Content-Type": "application/json" };
    Object.assign(options, { method: "POST", headers, body: JSON.stringify(body), keepalive: true });
  }
  let response, content;
  try {
    response = await fetch(path, options);
    const isSound = response.headers.get("Content-Type") === "audio/wav";
    content = await (isSound ? response.arrayBuffer() : response.text());
  } catch {
    const cause = options.signal.aborted ? "does not answer" : "is not running";
    throw new Error(`The test program ${cause}. Nothing is lost: tell the experimenter, then try again.`);
  }
  if (!response.ok) throw Object.assign(new Error(content), { status: response.status });
  return typeof content === "string" ? JSON.parse(content) : content;
}

// Messages stand under the heading of the form in use, where the eye is even when zoomed in.
export function view(id, focus) {
  for (const form of document.forms) form.hidden = form.id !== id;
  if (!$(id).contains($("problem"))) $(id).querySelector("h2").after($("problem"));
  $(focus).focus();
}

export function complain(text) {
  $("problem").textContent = text;
  if (text) $("problem").scrollIntoView({ block: "nearest" });
}

// Runs an action unless one is under way, and then shows the step that it returns.
// `recover` gets an error, and returns the step to show with its message.
export async function attempt(action, { saying = "", recover = async () => {} } = {}) {
  if (busy) return;
  busy = true;
  const settled = sleep(SETTLE_MS);
  // A quick action says nothing, which keeps a screen reader silent before a sentence.
  const waiting = setTimeout(() => { $("status").textContent ||= "Please wait…"; }, 1000);
  const stopWaiting = () => {
    clearTimeout(waiting);
    $("status").textContent = "";
  };
  complain("");
  $("status").textContent = saying;
  document.body.classList.add("busy");
  let next, problem = "";
  try {
    next = await action(stopWaiting);
  } catch (error) {
    problem = error.message;
    next = await recover(error);
  }
  if (next) await settled;
  stopWaiting();
  document.body.classList.remove("busy");
  busy = false;
  next?.();
  if (problem) complain(problem);
}

export function onSubmit(id, listener) {
  $(id).addEventListener("submit", (event) => {
    event.preventDefault();
    listener();
  });
}

// A held Enter key would run through sentences with empty answers.
document.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault();
});
