// The admin page's part for the candidate: its progress, its comparison with the active model, and its end.
import { acting, ask, call, post, refuse } from "./asking.js";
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
export async function showCandidate(changes) {
  const candidate = await call("/admin/candidate");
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
    $("promote").disabled = !candidate.verdict;
  }
  const state = candidate?.differing ? `${candidate.compared_version} ${candidate.active_compared_version} ${changes}` : null;
  if (!state) showDifferences(0, { items: [], total: 0 }); // One of them may just have been erased.
  else if (state !== listed) await turnTo(offset);
  listed = state;
}

function showProgress({ verdict, meaning, progress, error, current }) {
  $("catching-up").hidden = Boolean(verdict);
  $("progress").value = progress;
  $("progress-text").textContent = progress < 1
    ? t("Catching up: {share} of the labels are learned.", { share: percent(Math.floor(100 * progress) / 100) })
    : t("It has caught up, and is being compared with the active model.");
  const notices = [error && [t("The candidate cannot learn."), "bad", error], verdict && [...VERDICTS[verdict], meaning]];
  refill($("verdict"), notices.filter(Boolean), (all) =>
    all.map(([title, tone, text]) => element("p", { class: `notice ${tone}` }, element("strong", {}, title), " ", text)));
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
  const answer = (caption, value) => element("div", {}, element("dt", {}, caption), element("dd", {}, name(value)));
  const item = (each) => element("li", {},
    element("p", { class: "reported", dir: "auto" }, each.text),
    element("dl", { class: "small" },
      answer(t("Label"), each.label), answer(t("Active model"), each.active), answer(t("Candidate"), each.candidate), answer(t("Id"), each.id)));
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

/** Show the part at once, and lead the reader to it. */
export async function revealCandidate() {
  await showCandidate();
  part.focus();
}

const trial = ({ preset, active_preset, settings }) => JSON.stringify([preset, active_preset, settings]);

/** Ask about the candidate as it is now, and make sure afterwards that it is still the one that was meant. */
async function askAbout(question) {
  const meant = await call("/candidate");
  await question(meant);
  if (trial(await call("/candidate")) !== trial(meant)) refuse(t("The candidate has changed meanwhile. Look at it again."));
}

$("promote").onclick = acting(async () => {
  const { rolled_back, model_version } = await call("/models");
  await askAbout(({ meaning, settings, preset, active_preset }) => ask(t("Promote the candidate?"), [
    meaning,
    rolled_back
      ? t("It becomes the latest version, but version {version} is served until you end the rollback.", { version: `${model_version}` })
      : t("It is served at once, and goes on learning. All scores are then measured anew."),
    (preset !== active_preset || Object.keys(settings).length) &&
      t("A server whose configuration names the old settings then refuses to start."),
  ], t("Promote"), { destroys: false }));
  const { latest_version, notes } = await post("/candidate/promote");
  part.focus(); // The button is about to go.
  return [t("The candidate is now version {version}.", { version: `${latest_version}` }), ...notes].join("\n");
});

$("drop").onclick = acting(async () => {
  await askAbout(() => ask(t("Drop the candidate?"), [t("What it has learned is deleted. The active model and the labels stay as they are.")], t("Drop")));
  await call("/candidate", { method: "DELETE" });
  part.focus();
  return t("Dropped the candidate.");
});
