// The admin page's controls for erasure, legal hold and retention.
import { revocationWarning } from "./admin_tuning.js";
import { acting, ask, call, post, refuse } from "./asking.js";
import { $, element } from "./base.js";
import { moment, plural, sentences, t } from "./language.js";
import { answerList } from "./question_view.js";
import { name, refill, table } from "./status.js";

const FOR_GOOD = t("This cannot be undone.");
const MOST_NAMED = 20;

const remove = (path) => call(path, { method: "DELETE" });
const query = (path, parameters) => call(`${path}?${new URLSearchParams(parameters)}`);
export const folded = (text) => element("details", {}, element("summary", {}, t("Show its text")), element("blockquote", { dir: "auto" }, text));
const typed = (target) => target.trim() || refuse(t("Enter an id."));

export function pathOf(collection, id) {
  if (id === "." || id === "..") refuse(t("A browser cannot put the id {id} in an address. Use the API, and write each dot as %2E.", { id }));
  return `/${collection}/${encodeURIComponent(id)}`;
}

/** With a form, a case has `answers`, and may have them without a label. */
function decision({ id, decided_at, label, answers = {} }, questions) {
  const facts = { id: name(id), time: moment(decided_at), label: name(label) };
  const given = answerList(answers, questions).map((answer) => element("li", {}, answer));
  if (given.length) return [t("The case {id}, last decided on {time} with these answers:", facts), element("ul", {}, given)];
  return [label ? t("The case {id}, last decided on {time} as {label}.", facts) : t("The case {id}, withdrawn on {time}.", facts)];
}

$("erase-case").onsubmit = acting(async ({ target }, say) => {
  const found = await call(pathOf("labels", typed(target)));
  if (found.status === "erased") return offerCopies(pathOf("labels", found.id), t("This case is already erased."), say);
  if (found.legal_hold) refuse(t("This case is on legal hold. Lift the hold first."));
  const { questions, rolled_back } = await call("/metrics");
  await ask(t("Erase 1 case?"), [
    ...decision(found, questions),
    folded(found.text),
    plural("Its text, its reports and its history of {count} decision are erased.",
      "Its text, its reports and its history of {count} decisions are erased.", found.history.length),
    found.copies && plural("{count} case was decided in a wave with it. It stays, unless it has the very same text and you erase it in the next step.",
      "{count} cases were decided in a wave with it. They stay, but for those with the very same text, which you can erase in the next step.", found.copies),
    t("The model is rebuilt, and the versions that knew the case are dropped."),
    rolled_back && t("The rollback stays. If its version knew the case, it is relearned without it."),
    revocationWarning(),
    FOR_GOOD,
  ], t("Erase"));
  return erase("labels", found.id, t("Erased the case."), say);
});

$("erase-report").onsubmit = acting(async ({ target }, say) => {
  const { items } = await query("/reports", { q: typed(target), limit: MOST_NAMED });
  if (!items.length) refuse(t("No undecided or automatic report has this id or text."));
  const found = items.find(({ id }) => id === typed(target)) ?? (items.length === 1 && items[0]);
  if (!found) refuse(t("Several reports have this text. Give more of it, or an id: {ids}.", { ids: items.map(({ id }) => id).join(", ") }));
  return eraseReport(found, say);
});

/** `report` is an item of GET /reports. */
export async function eraseReport({ id, text, status, label, legal_hold }, say) {
  if (legal_hold) refuse(t("This report is on legal hold. Lift the hold first."));
  const isAutomatic = status === "automatic";
  await ask(isAutomatic ? t("Erase 1 automatic report?") : t("Erase 1 undecided report?"), [
    t("The text, link, context and details of {id} are erased.", { id: name(id) }),
    isAutomatic && t("It was decided automatically as {label}. That decision can then no longer be appealed.", { label: name(label) }),
    folded(text),
    FOR_GOOD,
  ], t("Erase"));
  return erase("reports", id, t("Erased the report."), say);
}

// The cases and reports with the same text as an erased one, by its path. They cannot be looked up after the erasure,
// and a second try must still offer them.
const copiesOf = new Map();

async function erase(collection, id, done, say) {
  const path = pathOf(collection, id);
  copiesOf.set(path, await query("/admin/copies", { of: collection, id }));
  await remove(path);
  return offerCopies(path, done, say);
}

async function offerCopies(path, done, say) {
  const { cases = [], reports = [] } = copiesOf.get(path) ?? {};
  const ids = [...cases, ...reports];
  if (!ids.length) return done;
  const soFar = sentences(done,
    cases.length && plural("The same text remains in {count} case.", "The same text remains in {count} cases.", cases.length),
    reports.length && plural("The same text remains in {count} undecided or automatic report.", "The same text remains in {count} undecided or automatic reports.", reports.length));
  say(soFar);
  await ask(t("Erase the others with the same text?"), [
    soFar,
    element("ul", {}, ids.slice(0, MOST_NAMED).map((id) => element("li", {}, name(id)))),
    ids.length > MOST_NAMED && t("… and {count} more.", { count: ids.length - MOST_NAMED }),
    FOR_GOOD,
  ], t("Erase them too"));
  const { held, decided } = await post("/admin/erasures", { cases, reports });
  const spared = [...held, ...decided];
  if (!spared.length) copiesOf.delete(path);
  const listed = (all) => ({ ids: all.slice(0, MOST_NAMED).join(", ") + (all.length > MOST_NAMED ? ", …" : "") });
  const outcome = [
    plural("Erased {count} copy.", "Erased {count} copies.", ids.length - spared.length),
    held.length && plural("{count} copy is on legal hold and remains: {ids}", "{count} copies are on legal hold and remain: {ids}", held.length, listed(held)),
    decided.length && plural("{count} report was decided meanwhile. Erase its case: {ids}",
      "{count} reports were decided meanwhile. Erase their cases: {ids}", decided.length, listed(decided)),
  ].filter(Boolean).join("\n");
  return spared.length ? refuse(outcome) : sentences(done, outcome);
}

export function showErasures(pending, completedAt) {
  const state = pending
    ? plural("{count} erasure is not complete yet. The model and the files are being cleared.",
      "{count} erasures are not complete yet. The model and the files are being cleared.", pending)
    : completedAt && t("All erasures are complete, the last since {time}.", { time: moment(completedAt) });
  refill($("erasure-state"), state, (text) => text && element("p", { class: pending ? "notice warn" : "muted" }, text));
}

export async function setHold(id) {
  await call(pathOf("holds", id), { method: "PUT" });
  return t("The hold is set.");
}

export async function liftHold(id) {
  await ask(t("Lift this legal hold?"), [t("{id} can then be erased, also by retention.", { id: name(id) })], t("Lift the hold"));
  await remove(pathOf("holds", id));
  return t("Lifted the hold.");
}

$("hold").onsubmit = acting(({ target }) => setHold(typed(target)));

export function showHolds({ cases, reports }) {
  const holds = [...cases.map((id) => [id, t("Case")]), ...reports.map((id) => [id, t("Report")])];
  const row = ([id, kind], place) => [name(id), kind,
    element("button", { id: `lift-${place}`, class: "quiet", "aria-label": t("Lift the hold on {id}", { id }), onclick: acting(() => liftHold(id)) }, t("Lift…"))];
  refill($("holds"), holds, () =>
    holds.length ? table([t("Id"), t("Kind"), t("Legal hold")], holds.map(row), 2) : element("p", { class: "muted" }, t("Nothing is on hold.")));
}

/** Digits only: a browser would take 1.000, as a German writes a thousand, for one. */
function typedDays() {
  const field = $("retention").elements.days;
  if (!/^\d+$/.test(field.value) || !field.checkValidity()) refuse(t("Enter a whole number of days in digits only, from 1 to {limit}.", { limit: field.max }));
  return field.valueAsNumber;
}

$("retention").onsubmit = acting(async (form) => {
  const days = form.days ? typedDays() : null;
  if (days) {
    await ask(plural("Keep cases and reports for {count} day?", "Keep cases and reports for {count} days?", days), [
      t("Nothing is erased today, and this page then shows how many are that old."),
      t("From next month on, they are erased at the start of each month."),
      FOR_GOOD,
    ], t("Set retention"));
  } else {
    await ask(t("Keep everything?"), [t("Cases and reports are then erased only on request.")], t("Keep everything"), { destroys: false });
  }
  await call("/retention", { method: "PUT", body: { days } });
  return t("The retention period is saved.");
});

$("expire").onclick = acting(async () => {
  const field = $("retention").elements.days;
  const days = typedDays();
  const { cases, reports, counted } = await query("/admin/expiry", { days });
  if (!cases && !reports) return plural("Nothing is older than {count} day.", "Nothing is older than {count} days.", days);
  await ask(plural("Erase what is older than {count} day?", "Erase what is older than {count} days?", days), [
    sentences(t("The cut-off is {time}.", { time: moment(counted.before) }), older({ cases, reports })),
    field.value !== field.defaultValue && t("This number of days applies only this once. The saved retention period stays as it is."),
    cases && t("The model is rebuilt without them."),
    cases && revocationWarning(),
    FOR_GOOD,
  ], t("Erase"));
  const erased = await post("/admin/expiry", counted);
  return sentences(
    erased.cases && plural("Erased {count} case.", "Erased {count} cases.", erased.cases),
    erased.reports && plural("Erased {count} undecided or automatic report.", "Erased {count} undecided or automatic reports.", erased.reports),
  ) || t("They were already erased.");
});

function older({ cases, reports }) {
  return sentences(
    cases && plural("{count} case is older.", "{count} cases are older.", cases),
    reports && plural("{count} undecided or automatic report is older.", "{count} undecided or automatic reports are older.", reports),
  ) || t("Nothing is older.");
}

export async function showRetention() {
  const { days } = await call("/retention");
  const due = days && (await query("/admin/expiry", { days }));
  $("retention").elements.days.defaultValue = days ?? "";
  $("retention-state").textContent = days
    ? sentences(plural("Cases and reports are kept for {count} day.", "Cases and reports are kept for {count} days.", days), older(due))
    : t("Everything is kept until it is erased on request.");
}
