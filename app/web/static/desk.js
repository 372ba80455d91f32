// The desk: one report at a time, decided by key or by button.
import { $, api } from "./base.js";
import { offerAdding } from "./desk-add.js";
import { isDoublePress, listen, withKeys } from "./desk-keys.js";
import * as view from "./desk-view.js";
import { t } from "./language.js";
import { randomId, rememberBlur } from "./officer.js";
import { insist, report as say, save } from "./saving.js";

const HEARTBEAT_MILLISECONDS = 2000;
const MOST_SKIPPED = 1000;

const tab = randomId(); // Made anew with each load, since a duplicated tab would inherit a stored one.
const steps = []; // What can be undone, the latest last.
let skipped = [];
let report = null;
let seat = null;
let overview = null;
let classes = [];
let actions = 0; // How many have ended.
let busy = false;
let active = false;
let stopped = false; // Whether the officer must ask for the next report.

/** One action at a time. A key pressed meanwhile is dropped, never kept for a report that nobody has seen yet. */
const action = (work) => async (argument) => {
  if (busy) return;
  view.drawBusy((busy = true));
  try {
    await work(argument);
  } finally {
    actions++;
    view.drawBusy((busy = false));
    $("undo").disabled = !steps.length;
  }
};

async function advance(again = null) {
  const chosen = $("order").value || localStorage.getItem("order") || "oldest";
  const [order, ...label] = chosen.split(":");
  const answer = await insist("/desk/next", { tab, order, label: label.join(":"), skipped, again }).catch((refusal) => {
    stop(t("The next report could not be fetched"), "");
    throw refusal;
  });
  [report, seat, stopped] = [answer.report, answer.seat, false];
  if (report) view.drawReport(report);
  else drawNothingLeft(answer.overview.waiting);
  view.drawVeil($("blur").checked);
  update(answer.overview, chosen, true);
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
function update(latest, order = $("order").value, newSuggestion = false) {
  const before = overview && JSON.stringify(classes);
  [overview, classes] = [latest, withKeys(latest.classes)];
  const newClasses = JSON.stringify(classes) !== before;
  if (newClasses) view.drawOrders(classes, order);
  if (newClasses || newSuggestion) view.drawClasses(classes, overview.fixed_classes, report?.suggestion?.label, (name) => press(name, name));
  view.drawOverview(overview);
}

const next = action(() => advance());

function press(control, label) {
  if (!isDoublePress(control, busy) && report) decide(label);
}

const decide = action(async (label) => {
  const { number, event } = report;
  const stored = await save($("last"), label, "/desk/decide", { tab, number, event, label }).catch((refusal) => {
    // An Undo meant for this decision must not take back the one before it.
    if (!steps.at(-1)?.refused) steps.push({ refused: true });
    throw refusal;
  });
  if (steps.at(-1)?.refused) steps.pop();
  steps.push({ number, event: stored.event, label });
  $("other").reset();
  await advance();
});

const skip = action(async () => {
  skipped = [...skipped, report.number].slice(-MOST_SKIPPED);
  steps.push({ number: report.number });
  say($("last"), "", t("Skipped"));
  await advance();
});

const undo = action(async () => {
  const { number, event, label, refused } = steps.pop();
  if (refused) return say($("last"), "", t("That decision was not saved, so there is nothing to undo."));
  if (event) await save($("last"), t("undo of {label}", { label }), "/desk/undo", { tab, number, event });
  skipped = skipped.filter((each) => each !== number);
  await advance(number);
  if (report?.number !== number) say($("last"), "", t("That report is no longer free: it is with another officer, decided or erased."));
  else if (!event) say($("last"), "", t("Undone"));
});

async function heartbeat() {
  const [asked, before] = [report, actions];
  const body = { tab, number: asked?.number, active, unadvised: Boolean(asked && !asked.suggestion && !asked.blind) };
  const answer = await api("/desk/heartbeat", { body, quiet: true, patience: 5 * HEARTBEAT_MILLISECONDS }).catch((refusal) => {
    if (refusal.code === "other_user") leave(t("Someone else has signed in"), refusal.message);
    throw refusal;
  });
  active = false;
  if (busy || actions !== before) return; // An action has overtaken this answer.
  if (answer.advised) {
    view.drawReport((report = answer.advised), { keepScroll: true });
    view.drawVeil(!$("read").hidden);
  }
  update(answer.overview, $("order").value, Boolean(answer.advised));
  if (answer.gone) stop(t("This report has left your desk"), answer.gone);
  else if (!asked && !stopped && overview.waiting && !document.hidden && !$("add").open) await next();
}

/** Give the report back. This works also once the sign-in has ended, and nothing depends on its answer. */
function leave(title, hint) {
  if (report) navigator.sendBeacon("/desk/leave", new Blob([JSON.stringify({ seat })], { type: "application/json" }));
  if (title) stop(title, hint);
}

function decideByName(event) {
  event.preventDefault();
  const typed = $("other-name").value.trim();
  const known = overview.classes.find(({ name }) => name.toLowerCase() === typed.toLowerCase());
  if (!known && !overview.fixed_classes && !confirm(t("Add the new class “{label}”?", { label: typed }))) return;
  $("other-name").blur();
  if (report) decide(known?.name ?? typed);
}

const CONTROLS = new Map(Object.entries({ a: "accept", s: "skip", u: "undo", r: "read", "+": "open-add" }));

listen((key) => {
  const label = classes.find((each) => each.key === key)?.name;
  if (label) press(label, label);
  else if (key === "f") $("other-name").focus();
  else if (CONTROLS.has(key)) $(CONTROLS.get(key)).click();
  else return false;
  return true;
});
$("order").onchange = () => {
  localStorage.setItem("order", $("order").value);
  next();
};
$("accept").onclick = () => press($("accept"), report.suggestion.label);
$("skip").onclick = skip;
$("undo").onclick = undo;
$("read").onclick = () => view.drawVeil(false);
$("other").onsubmit = decideByName;
$("resume").onclick = () => {
  if (!stopped) skipped = [];
  next();
};
rememberBlur(() => view.drawBlur($("blur").checked));
offerAdding((outcome) => {
  say($("last"), "saved", outcome);
  if (!report) next();
});
for (const kind of ["keydown", "pointermove", "pointerdown", "wheel"]) addEventListener(kind, () => (active = true), { passive: true });
addEventListener("pagehide", () => leave());
addEventListener("pageshow", next); // Also on coming back, when the browser restores the page but the claim is gone.

const beat = () => heartbeat().finally(() => setTimeout(beat, HEARTBEAT_MILLISECONDS));
setTimeout(beat, HEARTBEAT_MILLISECONDS);
