// The admin page's part for the candidate: its progress, its comparison with the active model, and its end.
import { acting, ask, call, offerQuestions, post, refreshPage } from "./asking.js";
import { $, badge, element, enablePaging, titleOf } from "./base.js";
import { span } from "./figures.js";
import { locale, number, percent, plural, t } from "./language.js";
import { rememberBlur, veil } from "./officer.js";
import { inWords } from "./question_view.js";
import { fineDecimal, forQuestion, name, refill, signedDecimal, table, titleNode } from "./status.js";

const PAGE = 10;
const VERDICTS = { better: [t("Better."), "good"], same: [t("No clear difference."), ""], worse: [t("Worse."), "bad"] };

const [part, chosen] = [$("candidate"), $("compared-question")];
let offset = 0;
let listed; // The comparison and the page that the differing cases were fetched for.

const unlessGone = (refusal) => (refusal.code === "no_candidate" ? null : Promise.reject(refusal));

/** With the figures of the chosen question, or of the first if that one has left the form. */
export const readCandidate = () => call(forQuestion("/admin/candidate", chosen.value))
  .catch((refusal) => (refusal.code === "unknown_question" ? call("/admin/candidate") : Promise.reject(refusal)));

/** Each question with its outcome, in the form's order. None without a form. */
const outcomesOf = (candidate, questions) =>
  questions.filter(({ key }) => Object.hasOwn(candidate.questions, key)).map(({ key, title }) => ({ key, title, ...candidate.questions[key] }));
const anyIs = (verdict, candidate) => [candidate, ...Object.values(candidate.questions)].some((each) => each.verdict === verdict);

/** `questions` are those of /metrics. `changes` differs whenever this page has done something, such as renaming a class. */
export async function showCandidate(candidate, questions, changes) {
  offerQuestions(chosen, candidate?.verdict ? questions : []);
  if (candidate && chosen.value && chosen.value !== candidate.question) return; // It was read before the choice.
  // The part stays for as long as it says how the trial ended.
  part.hidden = !candidate && !part.querySelector(".outcome").hasChildNodes();
  $("trial").hidden = !candidate;
  $("try").disabled = Boolean(candidate);
  $("comparison").hidden = !candidate?.held_out;
  $("differing").hidden = !candidate?.differing;
  if (candidate) {
    const outcomes = candidate.verdict ? outcomesOf(candidate, questions) : [];
    $("outcomes").hidden = !outcomes.length;
    refill($("outcomes"), outcomes, outcomeTable);
    showProgress(candidate, outcomes);
    refill($("models"), modelRows(candidate), (rows) => table([t("What is compared"), t("Active model"), t("Candidate")], rows));
    refill($("by-class"), candidate.classes, classTable);
    $("by-date").hidden = !candidate.by_date;
    const empty = [candidate, ...outcomes].some(({ verdict, held_out }) => verdict === "worse" && !held_out);
    $("promote").disabled = !candidate.verdict || Boolean(candidate.error) || empty;
    $("promote").classList.toggle("primary", anyIs("better", candidate) && !anyIs("worse", candidate));
  }
  const state = candidate?.differing ? `${candidate.question} ${candidate.compared_version} ${candidate.active_compared_version} ${changes}` : null;
  if (!state) showDifferences(0, { items: [], total: 0 }); // One of them may just have been erased.
  else if (state !== listed) await turnTo(offset);
  listed = state;
}

export function showRollback({ rolled_back, model_version, latest_version }) {
  $("not-served").hidden = !rolled_back || model_version === latest_version;
  $("not-served").textContent = t("The active model here is the latest version, {latest}. Because of a rollback, version {served} is served instead.",
    { latest: `${latest_version}`, served: `${model_version}` });
}

const notice = ([title, tone, text]) => element("div", { class: `notice ${tone}` }, element("strong", {}, title), " ", text);

/** The notice that another question than the one shown gets worse, if any does. */
function worseElsewhere(outcomes, shown) {
  const worse = outcomes.filter(({ key, verdict }) => verdict === "worse" && key !== shown);
  return worse.length > 0 && [plural("It does worse on {count} other question:", "It does worse on {count} other questions:", worse.length),
    "bad", worse.map(titleOf).join(" · ")];
}

function showProgress({ verdict, meaning, progress, error, current, question }, outcomes) {
  $("catching-up").hidden = Boolean(verdict || error);
  $("progress").value = progress;
  $("progress-text").textContent = progress < 1
    ? t("Catching up: {share} of the labels are learned.", { share: percent(Math.floor(100 * progress) / 100) })
    : t("It has caught up, and is being compared with the active model.");
  const notices = [error && [t("The candidate cannot learn."), "bad", error], verdict && [...VERDICTS[verdict], meaning], worseElsewhere(outcomes, question)];
  refill($("verdict"), notices.filter(Boolean), (all) => all.map(notice));
  $("outdated").hidden = current;
}

const withInterval = (value, interval, format) => (interval ? `${format(value)} (${span(interval, format)})` : format(value));

function outcomeTable(outcomes) {
  const row = (each) => [titleNode(each), badge(...VERDICTS[each.verdict]),
    ...(each.held_out ? [fineDecimal(each.active_f1), fineDecimal(each.f1), withInterval(each.difference, each.difference_interval, signedDecimal)] : [null, null, null])];
  return table([t("Question"), t("Verdict"), t("Active model"), t("Candidate"), t("Difference")], outcomes.map(row), 2);
}

function modelRows(found) {
  const settings = Object.keys(found.settings).map((key) => [key, ...[found.active_settings, found.settings].map((all) => all[key]?.toString())]);
  const figures = found.held_out ? [
    [t("Held-out F1"), withInterval(found.active_f1, found.active_f1_interval, fineDecimal), withInterval(found.f1, found.f1_interval, fineDecimal)],
    [t("Difference"), "", withInterval(found.difference, found.difference_interval, signedDecimal)],
  ] : [];
  const waiting = found.pending === null ? [] : [[t("Labels waiting"), number(found.active_pending), number(found.pending)]];
  return [...figures, [t("Preset"), found.active_preset, found.preset], ...settings, ...waiting];
}

/** The largest changes first, so that they are in view however many classes there are. */
function classTable(classes) {
  const change = ({ f1, active_f1 }) => f1 - active_f1;
  const ordered = Object.entries(classes).sort(([a, first], [b, second]) =>
    Math.abs(change(second)) - Math.abs(change(first)) || a.localeCompare(b, locale));
  const row = ([title, each]) => [name(title), fineDecimal(each.active_f1), fineDecimal(each.f1), signedDecimal(change(each)), number(each.support)];
  return table([t("Class"), t("Active model"), t("Candidate"), t("Difference"), t("Held-out labels")], ordered.map(row), 1);
}

let requests = 0;

async function turnTo(start) {
  const request = ++requests;
  const page = (await call(forQuestion(`/candidate/differences?limit=${PAGE}&offset=${start}`, chosen.value)).catch(unlessGone)) ?? { items: [], total: 0 };
  if (request !== requests) return; // A later request is under way, or the list was emptied meanwhile.
  if (start && !page.items.length) return turnTo(0);
  showDifferences(start, page);
}

function showDifferences(start, { items, total }) {
  requests += 1;
  offset = start;
  const fact = (caption, value, ...marks) => element("div", {}, element("dt", {}, caption), element("dd", {}, name(inWords(value ?? "–")), " ", marks));
  const inOrder = (value) => JSON.stringify([value].flat().sort());
  const answer = (caption, value, label) => fact(caption, value, inOrder(value) === inOrder(label) && badge(t("right"), "good"));
  const item = (each) => element("li", {},
    element("p", { class: "reported", dir: "auto" }, each.text),
    element("dl", { class: "small" },
      answer(t("Active model"), each.active, each.label), answer(t("Candidate"), each.candidate, each.label),
      fact(t("Label"), each.label), fact(t("Id"), each.id)));
  refill($("differences"), items, (all) => all.map((each) => item({ ...each, ...each.lists })));
  applyBlur();
  $("differing-count").textContent = plural("{count} case that the two answer differently", "{count} cases that the two answer differently", total);
  $("differing-range").textContent = items.length ? t("{first} to {last} of {total}", { first: start + 1, last: start + items.length, total }) : "";
  enablePaging($("newer-differences"), $("older-differences"), start > 0, start + PAGE < total);
}

function applyBlur() {
  for (const text of $("differences").querySelectorAll(".reported")) veil(text, $("blur").checked);
}

rememberBlur(applyBlur);
chosen.onchange = () => {
  showDifferences(0, { items: [], total: 0 });
  refreshPage();
};
$("newer-differences").onclick = acting(() => turnTo(offset - PAGE));
$("older-differences").onclick = acting(() => turnTo(offset + PAGE));

/** Ask for a candidate, show its part at once, and lead the reader to it. */
export async function tryCandidate(order, questions) {
  await post("/rebuild", { ...order, candidate: true }).catch(async (refusal) => {
    // A browser sends a request again if the connection breaks, and then meets the candidate that it asked for.
    if (refusal.code !== "candidate_exists" || !fulfils(await call("/candidate"), order)) throw refusal;
  });
  await showCandidate(await readCandidate(), questions);
  part.focus();
}

function fulfils({ preset, active_preset, settings, by_date }, order) {
  const names = Object.keys(preset === active_preset ? { ...settings, ...order.settings } : order.settings);
  return preset === (order.preset ?? active_preset) && by_date === order.by_date && names.every((key) => `${settings[key]}` === order.settings[key]);
}

/** What to weigh before promoting. A promotion changes the answers to all questions, so it names each. */
function findings({ verdict, meaning, held_out, f1, active_f1 }, outcomes) {
  const scores = (own, active) => t("Its held-out F1 is {f1}, and the active model's is {active}.", { f1: fineDecimal(own), active: fineDecimal(active) });
  if (!outcomes.length) return [notice([...VERDICTS[verdict], meaning]), held_out && scores(f1, active_f1)];
  return outcomes.map((each) => {
    const [word, tone] = VERDICTS[each.verdict];
    return notice([titleNode(each), tone, element("div", {}, word, " ", each.held_out > 0 && scores(each.f1, each.active_f1))]);
  });
}

$("promote").onclick = acting(async () => {
  const [{ rolled_back, model_version, questions }, meant] = await Promise.all([call("/metrics"), call("/candidate")]);
  const { settings, preset, active_preset } = meant;
  const worse = anyIs("worse", meant);
  await ask(t("Promote the candidate?"), [
    ...(meant.verdict ? findings(meant, outcomesOf(meant, questions)) : []),
    rolled_back
      ? t("It becomes the latest version, but version {version} is served until you end the rollback.", { version: `${model_version}` })
      : t("It is served at once, and goes on learning. All scores are then measured anew."),
    (preset !== active_preset || Object.keys(settings).length) &&
      t("A server whose configuration names the old settings then refuses to start."),
  ], worse ? t("Promote anyway") : t("Promote"), { destroys: worse });
  const { latest_version, notes } = await post(`/candidate/promote?rebuild=${meant.rebuild}`);
  part.focus(); // The button is about to go.
  return [t("The candidate is now version {version}.", { version: `${latest_version}` }), ...notes].join("\n");
});

$("drop").onclick = acting(async () => {
  const { rebuild } = await call("/candidate");
  await ask(t("Drop the candidate?"), [t("What it has learned is deleted. The active model and the labels stay as they are.")], t("Drop"));
  await call(`/candidate?rebuild=${rebuild}`, { method: "DELETE" });
  part.focus();
  return t("Dropped the candidate.");
});
