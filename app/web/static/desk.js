// The desk: one report at a time, decided by key or by button.
import { $, api } from "./base.js";
import { number, t } from "./language.js";
import { offerAdding } from "./desk-add.js";
import * as view from "./desk-view.js";
import { rememberBlur } from "./officer.js";

const PULSE_MILLISECONDS = 2000;
const DOUBLE_PRESS_MILLISECONDS = 400;
const MOST_SKIPPED = 1000;

// Made anew with each load, since a duplicated tab would inherit a stored one.
const tab = crypto.getRandomValues(new Uint32Array(4)).join("-");
const steps = []; // What can be undone, the latest last.
let skipped = [];
let report = null;
let standing = null;
let previous = {}; // The last decision, and when it was made.
let busy = false;
let active = false;
let stopped = false; // Whether the officer must ask for the next report.

const call = (name, body = {}, options = {}) => api(`/desk/${name}`, { body: { tab, ...body }, ...options });

/** One action at a time. A key pressed meanwhile is dropped, never kept for a report that nobody has seen yet. */
const action = (work) => async (argument) => {
  if (busy) return;
  busy = true;
  try {
    await work(argument);
  } finally {
    busy = false;
    $("undo").disabled = !steps.length;
  }
};

async function advance(again = null) {
  const chosen = $("order").value || localStorage.getItem("order") || "oldest";
  const [order, ...label] = chosen.split(":");
  const answer = await call("next", { order, label: label.join(":"), skipped, again }).catch((refusal) => {
    stop(t("The next report could not be fetched"), "");
    throw refusal;
  });
  [report, stopped] = [answer.report, false];
  if (report) view.drawReport(report);
  else drawNothingLeft(answer.standing.waiting);
  view.drawVeil($("blur").checked);
  update(answer.standing, chosen, true);
}

function drawNothingLeft(waiting) {
  if (!waiting) view.drawEmpty(t("The inbox is empty"), t("New reports appear here by themselves. To paste or upload some, choose Add reports."), false);
  else if (skipped.length) view.drawEmpty(t("Nothing new is left for you"), t("Go on to see the reports that you skipped."), true);
  else view.drawEmpty(t("Nothing new is left for you"), t("Other officers are working on the remaining reports."), false);
}

function stop(title, hint) {
  [report, stopped] = [null, true];
  view.drawEmpty(title, hint, true);
  if (!document.querySelector("dialog[open]")) $("resume").focus();
}

/** Controls are drawn again only when they change, since that takes the focus from them. */
function update(latest, order = $("order").value, newReport = false) {
  const newClasses = JSON.stringify(latest.classes) !== JSON.stringify(standing?.classes);
  const keysMoved = standing?.classes.some((name, place) => (latest.classes[place] ?? name) !== name);
  standing = latest;
  if (keysMoved && report) stop(t("The classes have changed"), t("Some keys now mean another class. Look at them before you decide."));
  if (newClasses) view.drawOrders(standing.classes, order);
  if (newClasses || newReport) view.drawClasses(standing, report?.suggestion?.label, decide);
  view.drawStanding(standing);
}

const next = action(() => advance());

const decide = action(async (label) => {
  // The second half of a double press would decide a report that nobody has read.
  if (!report || (label === previous.label && performance.now() - previous.at < DOUBLE_PRESS_MILLISECONDS)) return;
  previous = { label, at: performance.now() };
  await call("decide", { number: report.number, label });
  steps.push({ number: report.number, decided: true });
  $("last").textContent = t("Decided: {label}", { label });
  $("other").reset();
  await advance();
});

const skip = action(async () => {
  skipped = [...skipped, report.number].slice(-MOST_SKIPPED);
  steps.push({ number: report.number, decided: false });
  $("last").textContent = t("Skipped");
  await advance();
});

const undo = action(async () => {
  const step = steps.pop();
  if (step.decided) {
    await call("undo", { number: step.number }).catch((refusal) => {
      if (refusal.status !== 409) steps.push(step); // It may still work on another try.
      throw refusal;
    });
  }
  skipped = skipped.filter((each) => each !== step.number);
  await advance(step.number);
  $("last").textContent = report?.number === step.number ? t("Undone") : t("Another officer has taken that report.");
});

async function pulse() {
  const [asked, before] = [report, standing];
  const answer = await call("pulse", { number: asked?.number, active }, { quiet: true });
  active = false;
  if (busy || standing !== before) return; // An action has overtaken this answer.
  update(answer.standing);
  if (asked && !answer.held) stop(t("This report has left your desk"), t("It went to another officer while you were away, or was decided or erased."));
  else if (!asked && !stopped && standing.waiting && !document.hidden && !$("add").open) await next();
}

function decideByName(event) {
  event.preventDefault();
  const typed = $("other-name").value.trim();
  const known = standing.classes.find((name) => name.toLowerCase() === typed.toLowerCase());
  if (!known && !standing.fixed_classes && !confirm(t("Add the new class “{label}”?", { label: typed }))) return;
  $("other-name").blur();
  decide(known ?? typed);
}

const CONTROLS = { a: "accept", s: "skip", u: "undo", r: "read" };

function onKey(event) {
  if (event.key === "Escape" && event.target.matches("#other-name, #order")) event.target.blur();
  const typing = event.target.matches("input:not([type=checkbox]), select, textarea") || document.querySelector("dialog[open]");
  if (typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const label = standing?.classes[view.CLASS_KEYS.indexOf(key)];
  if (label) decide(label);
  else if (key === "f") $("other-name").focus();
  else if (Object.hasOwn(CONTROLS, key)) $(CONTROLS[key]).click();
  else return;
  event.preventDefault();
}

let pointedAtOrder = false;
$("order").onpointerdown = () => (pointedAtOrder = true);
$("order").onchange = () => {
  localStorage.setItem("order", $("order").value);
  if (pointedAtOrder) $("order").blur(); // Or the next keys would search the list instead of deciding.
  pointedAtOrder = false;
  next();
};
$("accept").onclick = (event) => {
  if (event.detail) $("accept").blur(); // After a click, Space should scroll and not accept the next report.
  decide(report.suggestion.label);
};
$("skip").onclick = skip;
$("undo").onclick = undo;
$("read").onclick = () => view.drawVeil(false);
$("other").onsubmit = decideByName;
$("resume").onclick = () => {
  if (!stopped) skipped = [];
  next();
};
rememberBlur(() => view.drawVeil($("blur").checked));
offerAdding((added, known) => {
  $("last").textContent = t("Added: {added}. Already there: {known}.", { added: number(added), known: number(known) });
  if (!report) next();
});
addEventListener("keydown", onKey);
for (const kind of ["keydown", "pointermove", "pointerdown", "wheel"]) addEventListener(kind, () => (active = true), { passive: true });
document.querySelector("form.who")?.addEventListener("submit", (event) => {
  event.preventDefault(); // The report must be given back while the sign-in still holds.
  call("leave", {}, { quiet: true }).finally(() => event.target.submit());
});
addEventListener("pagehide", () => call("leave", {}, { quiet: true, keepalive: true }));
addEventListener("pageshow", next); // Also on coming back, when the browser restores the page but the claim is gone.

const beat = () => pulse().finally(() => setTimeout(beat, PULSE_MILLISECONDS));
setTimeout(beat, PULSE_MILLISECONDS);
