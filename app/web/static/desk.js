// The desk: one report or earlier case at a time, decided by key or by button.
import { $, api, titleOf } from "./base.js";
import { offerAdding } from "./desk_add.js";
import * as extras from "./desk_extras.js";
import { isDoublePress, listen } from "./desk_keys.js";
import * as pile from "./desk_pile.js";
import * as view from "./desk_view.js";
import * as wave from "./desk_wave.js";
import { plural, t } from "./language.js";
import { randomId, rememberBlur } from "./officer.js";
import { inWords } from "./question_view.js";
import { Questions } from "./questions.js";
import { insist, save, say } from "./saving.js";

const HEARTBEAT_MILLISECONDS = 2000;

const isReview = () => pile.current() === pile.REVIEWS;
const tab = randomId(); // Made anew with each load, since a duplicated tab would inherit a stored one.
const steps = []; // What can be undone, the latest last.
const questions = new Questions($("classes"), { allows, oncomplete: complete, onchange: () => view.drawAdvice(report, form, questions, isReview()) });
let form = null;
let report = null;
let seat = null;
let actions = 0; // How many have ended.
let busy = false;
let active = false;
let begun = false; // Whether the officer has chosen anything for this report.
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

/** `again` is the number of a report to bring back, and `sent` is the decision that it had. */
async function advance(again = null, sent = {}) {
  const answer = await insist("/desk/next", { tab, ...pile.fieldsForNext(), again }).catch((refusal) => {
    stop(t("The next report could not be fetched"), "");
    throw refusal;
  });
  [report, seat, stopped, begun] = [answer.report, answer.seat, false, false];
  update(answer.overview);
  if (stopped) return;
  if (report) view.drawReport(report);
  else view.drawEmpty(...pile.whyNothingIsLeft(answer.overview.waiting));
  const [only, restored] = [pile.question() && [pile.question().key], report?.number === again ? sent : {}];
  questions.start({ answers: report?.answers, chosen: restored.answers, suggestions: suggestions(), only });
  extras.start(report, restored, { mayAsk: !pile.current() });
  wave.start(report, restored.copies);
  view.drawVeil($("blur").checked);
  // The note, or the last question of a long form, lies far below the next text.
  if ($("work").getBoundingClientRect().top < 0) $("work").scrollIntoView();
}

function suggestions() {
  return Object.fromEntries(form.questions.map(({ id, key }) => [key, report?.suggestions[id]]).filter(([, suggestion]) => suggestion));
}

function stop(title, hint) {
  [report, stopped] = [null, true];
  view.drawEmpty(title, hint, true);
  if (!document.querySelector("dialog[open]")) $("resume").focus();
}

/** Controls are drawn again only when they change, since that takes the focus from them. */
function update(overview) {
  if (JSON.stringify(overview.form) !== JSON.stringify(form)) {
    form = overview.form;
    view.drawForm(form);
    questions.setForm(form.questions, form);
    if (!pile.follow(form)) stop(t("This question is no longer asked."), t("Go on to see the inbox."));
  }
  pile.offerReviews(overview.reviews);
  view.drawOverview(overview, pile.question(), isReview());
}

const next = action(() => advance());

/** Whether a key or button may act now. With a form, a quick repeat passes, since it may answer the next question. */
function allows(control) {
  if (isDoublePress(control, busy, begun) || busy || !report) return false;
  begun = !form.plain;
  return true;
}

function complete() {
  const answers = questions.changes;
  const given = Object.values(answers).map(inWords);
  // The number comes first, since "Saved: no" would read as if nothing was saved.
  const summary = `${plural("{count} answer", "{count} answers", given.length)} (${given.join(" · ")})`;
  if (!given.length) say($("last"), "failed", t("Nothing is answered yet. Choose an answer, or skip."));
  else decide(form.plain ? { label: given[0] } : { label: summary, answers });
}

function accept() {
  const open = allows("accept") && questions.accept();
  if (open && !form.plain) say($("last"), "failed", t("There is no suggestion for “{question}”. Answer it yourself.", { question: titleOf(open) }));
}

const decide = action(async ({ label, answers }) => {
  const { number, event } = report;
  const sent = { ...(answers ? { answers } : { label }), ...extras.chosen(), copies: wave.chosen() };
  const stored = await save($("last"), described(label, sent.copies.length), "/desk/decide", { tab, ...pile.fields(), number, event, ...sent }).catch((refusal) => {
    // An Undo meant for this decision must not take back the one before it.
    if (!steps.at(-1)?.refused) steps.push({ refused: true });
    throw refusal;
  });
  if (steps.at(-1)?.refused) steps.pop();
  extras.saved();
  const [what, missed] = [described(label, stored.copies), sent.copies.length - stored.copies];
  if (missed) say($("last"), "unconfirmed", t("Saved: {what}. Copies that had gone to others or were erased meanwhile: {missed}.", { what, missed }));
  steps.push({ number, from: pile.current(), event: stored.event, what, sent });
  await advance();
});

const described = (label, copies) => (copies ? plural("{label}, with {count} copy", "{label}, with {count} copies", copies, { label }) : label);

const skip = action(async () => {
  pile.skip(report.number);
  steps.push({ number: report.number, from: pile.current() });
  say($("last"), "", extras.hasDraft() ? t("Skipped. A note is saved only with a decision, so yours stays in this tab.") : t("Skipped"));
  await advance();
});

const undo = action(async () => {
  const { number, from, event, what, sent, refused } = steps.pop();
  if (refused) return say($("last"), "", t("That decision was not saved, so there is nothing to undo."));
  if (event) await save($("last"), t("undo of {label}", { label: what }), "/desk/undo", { tab, ...pile.fieldsOf(from), number, event });
  const isOffered = pile.choose(from);
  if (isOffered) pile.unskip(number);
  await advance(isOffered ? number : null, sent);
  if (report?.number !== number) say($("last"), "", t("That report is no longer free: it is with another officer, decided or erased."));
  else if (sent?.answers) say($("last"), "", t("Undone. Your answers are filled in: change them, then save."));
  else if (!event) say($("last"), "", t("Undone"));
});

async function heartbeat() {
  const [asked, before] = [report, actions];
  const body = { tab, ...pile.fields(), number: asked?.number, active, unadvised: Boolean(asked && !view.isAdvised(asked)) };
  const answer = await api("/desk/heartbeat", { body, quiet: true, patience: 5 * HEARTBEAT_MILLISECONDS }).catch((refusal) => {
    if (refusal.code === "other_user") leave(t("Someone else has signed in"), refusal.message);
    throw refusal;
  });
  active = false;
  if (busy || actions !== before) return; // An action has overtaken this answer.
  update(answer.overview);
  if (report && answer.advised?.event === report.event && view.isAdvised(answer.advised)) {
    view.drawReport((report = answer.advised), { keepScroll: true });
    questions.suggest(suggestions());
    view.drawVeil(!$("read").hidden);
  }
  if (answer.gone) stop(t("This report has left your desk"), answer.gone);
  else if (!asked && !stopped && answer.overview.waiting && !document.hidden && !$("add").open) await next();
}

/** Give the report back. This works also once the sign-in has ended, and nothing depends on its answer. */
function leave(title, hint) {
  if (report) navigator.sendBeacon("/desk/leave", new Blob([JSON.stringify({ seat })], { type: "application/json" }));
  if (title) stop(title, hint);
}

const CONTROLS = new Map(Object.entries({ s: "skip", u: "undo", r: "read", "+": "open-add", "=": "include" }));

listen((key) => {
  if (key === "a") accept(); // Also while its button is disabled, to say why.
  else if (report && !busy && extras.press(key)) return true;
  else if (CONTROLS.has(key)) $(CONTROLS.get(key)).click();
  else return Boolean(report) && questions.press(key);
  return true;
});
pile.listen({ isBusy: () => busy, onchange: next });
wave.listen({ isBusy: () => busy });
$("accept").onclick = accept;
$("next").onclick = () => questions.press("enter");
$("save").onclick = () => allows("save") && complete();
$("skip").onclick = skip;
$("undo").onclick = undo;
$("read").onclick = () => view.drawVeil(false);
$("resume").onclick = () => {
  if (!stopped) pile.unskip();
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
