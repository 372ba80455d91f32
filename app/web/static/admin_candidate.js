// The admin page's part for the candidate: its progress, its comparison with the active model, and its end.
import { acting, ask, call, post } from "./asking.js";
import { $, element } from "./base.js";
import { locale, number, percent, plural, t } from "./language.js";
import { rememberBlur, veil } from "./officer.js";
import { formatter, name, refill, table } from "./status.js";

const PAGE = 10;
const [score, signed] = [formatter(3), formatter(3, "exceptZero")];
const VERDICTS = { better: [t("Better."), "good"], same: [t("No clear difference."), ""], worse: [t("Worse."), "bad"] };

const part = $("candidate");
let offset = 0;
let listed; // The comparison and the page that the differing cases were fetched for.

const unlessGone = (refusal) => (refusal.code === "no_candidate" ? null : Promise.reject(refusal));

/** `changes` differs whenever this page has done something, such as renaming a class. */
export async function showCandidate(candidate, changes) {
  // The part stays for as long as it says how the trial ended.
  part.hidden = !candidate && !part.querySelector(".outcome").hasChildNodes();
  $("trial").hidden = !candidate;
  $("try").disabled = Boolean(candidate);
  $("comparison").hidden = !candidate?.held_out;
  $("differing").hidden = !candidate?.differing;
  if (candidate) {
    showProgress(candidate);
    refill($("models"), modelRows(candidate), (rows) => table([t("What is compared"), t("Active model"), t("Candidate")], rows));
    refill($("by-class"), candidate.classes, classTable);
    $("by-date").hidden = !candidate.by_date;
    const empty = candidate.verdict === "worse" && !candidate.held_out;
    $("promote").disabled = !candidate.verdict || Boolean(candidate.error) || empty;
    $("promote").classList.toggle("primary", candidate.verdict === "better");
  }
  const state = candidate?.differing ? `${candidate.compared_version} ${candidate.active_compared_version} ${changes}` : null;
  if (!state) showDifferences(0, { items: [], total: 0 }); // One of them may just have been erased.
  else if (state !== listed) await turnTo(offset);
  listed = state;
}

export function showRollback({ rolled_back, model_version, latest_version }) {
  $("not-served").hidden = !rolled_back || model_version === latest_version;
  $("not-served").textContent = t("The active model here is the latest version, {latest}. Because of a rollback, version {served} is served instead.",
    { latest: `${latest_version}`, served: `${model_version}` });
}

const notice = ([title, tone, text]) => element("p", { class: `notice ${tone}` }, element("strong", {}, title), " ", text);

function showProgress({ verdict, meaning, progress, error, current }) {
  $("catching-up").hidden = Boolean(verdict || error);
  $("progress").value = progress;
  $("progress-text").textContent = progress < 1
    ? t("Catching up: {share} of the labels are learned.", { share: percent(Math.floor(100 * progress) / 100) })
    : t("It has caught up, and is being compared with the active model.");
  const notices = [error && [t("The candidate cannot learn."), "bad", error], verdict && [...VERDICTS[verdict], meaning]];
  refill($("verdict"), notices.filter(Boolean), (all) => all.map(notice));
  $("outdated").hidden = current;
}

function modelRows(found) {
  const within = (value, interval, format) =>
    interval ? `${format(value)} (${t("{low} to {high}", { low: format(interval[0]), high: format(interval[1]) })})` : format(value);
  const settings = Object.keys(found.settings).map((key) => [key, ...[found.active_settings, found.settings].map((all) => all[key]?.toString())]);
  const figures = found.held_out ? [
    [t("Held-out F1"), within(found.active_f1, found.active_f1_interval, score), within(found.f1, found.f1_interval, score)],
    [t("Difference"), "", within(found.difference, found.difference_interval, signed)],
  ] : [];
  const waiting = found.pending === null ? [] : [[t("Labels waiting"), number(found.active_pending), number(found.pending)]];
  return [...figures, [t("Preset"), found.active_preset, found.preset], ...settings, ...waiting];
}

/** The largest changes first, so that they are in view however many classes there are. */
function classTable(classes) {
  const change = ({ f1, active_f1 }) => f1 - active_f1;
  const ordered = Object.entries(classes).sort(([a, first], [b, second]) =>
    Math.abs(change(second)) - Math.abs(change(first)) || a.localeCompare(b, locale));
  const row = ([title, each]) => [name(title), score(each.active_f1), score(each.f1), signed(change(each)), number(each.support)];
  return table([t("Class"), t("Active model"), t("Candidate"), t("Difference"), t("Held-out labels")], ordered.map(row), 1);
}

let requests = 0;

async function turnTo(start) {
  const request = ++requests;
  const page = (await call(`/candidate/differences?limit=${PAGE}&offset=${start}`).catch(unlessGone)) ?? { items: [], total: 0 };
  if (request !== requests) return; // A later request is under way, or the list was emptied meanwhile.
  if (start && !page.items.length) return turnTo(0);
  showDifferences(start, page);
}

function showDifferences(start, { items, total }) {
  requests += 1;
  offset = start;
  const fact = (caption, value, ...marks) => element("div", {}, element("dt", {}, caption), element("dd", {}, name(value), " ", marks));
  const answer = (caption, value, label) => fact(caption, value, value === label && element("span", { class: "badge good" }, t("right")));
  const item = (each) => element("li", {},
    element("p", { class: "reported", dir: "auto" }, each.text),
    element("dl", { class: "small" },
      answer(t("Active model"), each.active, each.label), answer(t("Candidate"), each.candidate, each.label),
      fact(t("Label"), each.label), fact(t("Id"), each.id)));
  refill($("differences"), items, (all) => all.map(item));
  applyBlur();
  $("differing-count").textContent = plural("{count} case that the two answer differently", "{count} cases that the two answer differently", total);
  $("differing-range").textContent = items.length ? t("{first} to {last} of {total}", { first: start + 1, last: start + items.length, total }) : "";
  const [newer, older] = [$("newer-differences"), $("older-differences")];
  const pressed = document.activeElement;
  [newer.disabled, older.disabled] = [!start, start + PAGE >= total];
  if ([newer, older].includes(pressed) && pressed.disabled) (pressed === newer ? older : newer).focus();
}

function applyBlur() {
  for (const text of $("differences").querySelectorAll(".reported")) veil(text, $("blur").checked);
}

rememberBlur(applyBlur);
$("newer-differences").onclick = acting(() => turnTo(offset - PAGE));
$("older-differences").onclick = acting(() => turnTo(offset + PAGE));

/** Ask for a candidate, show its part at once, and lead the reader to it. */
export async function tryCandidate(order) {
  await post("/rebuild", { ...order, candidate: true }).catch(async (refusal) => {
    // A browser sends a request again if the connection breaks, and then meets the candidate that it asked for.
    if (refusal.code !== "candidate_exists" || !fulfils(await call("/candidate"), order)) throw refusal;
  });
  await showCandidate(await call("/admin/candidate"));
  part.focus();
}

function fulfils({ preset, active_preset, settings, by_date }, order) {
  const names = Object.keys(preset === active_preset ? { ...settings, ...order.settings } : order.settings);
  return preset === (order.preset ?? active_preset) && by_date === order.by_date && names.every((key) => `${settings[key]}` === order.settings[key]);
}

$("promote").onclick = acting(async () => {
  const [{ rolled_back, model_version }, meant] = await Promise.all([call("/models"), call("/candidate")]);
  const { verdict, settings, preset, active_preset } = meant;
  await ask(t("Promote the candidate?"), [
    verdict && notice([...VERDICTS[verdict], meant.meaning]),
    meant.held_out && t("Its held-out F1 is {f1}, and the active model's is {active}.", { f1: score(meant.f1), active: score(meant.active_f1) }),
    rolled_back
      ? t("It becomes the latest version, but version {version} is served until you end the rollback.", { version: `${model_version}` })
      : t("It is served at once, and goes on learning. All scores are then measured anew."),
    (preset !== active_preset || Object.keys(settings).length) &&
      t("A server whose configuration names the old settings then refuses to start."),
  ], verdict === "worse" ? t("Promote anyway") : t("Promote"), { destroys: verdict === "worse" });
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
