import { showAutomation } from "./admin_automation.js";
import { readCandidate, showCandidate, showRollback, tryCandidate } from "./admin_candidate.js";
import { showErasures, showHolds, showRetention } from "./admin_erasure.js";
import { showForm } from "./admin_form.js";
import { showSourceAlert } from "./admin_source_alert.js";
import { showTuning } from "./admin_tuning.js";
import { showWebhooks } from "./admin_webhooks.js";
import { acting, ask, call, clearingStale, offer, offerQuestions, post, refreshPage, refuse } from "./asking.js";
import { showAuditLog } from "./audit.js";
import { $, element } from "./base.js";
import { moment, percent, plural, t } from "./language.js";
import { VERSION_HEAD, follow, forQuestion, name, refill, showState, table, versionCells } from "./status.js";

let metrics;
let listed; // The versions that the table was fetched for.

async function showModel() {
  metrics = await call("/metrics");
  showState(metrics);
  const { paused } = metrics.trainer;
  $("queue").textContent = plural("{count} label waiting. An update takes {size}, or fewer if you ask for it now.",
    "{count} labels waiting. An update takes {size}, or fewer if you ask for it now.", metrics.labels.pending, { size: metrics.update_every });
  $("pause").textContent = paused ? t("Resume learning") : t("Pause learning");
  $("update").disabled = paused;
  $("resuming").hidden = !metrics.rolled_back || metrics.resuming;
  $("awaiting").hidden = !metrics.resuming;
  showRebuild(metrics.trainer);
  showRollback(metrics);
  showSourceAlert(metrics);
  showForm(metrics.questions);
  offerQuestions($("classes-question"), metrics.questions);
  const versions = `${metrics.model_version} ${metrics.latest_version}`;
  if (listed !== versions) refill($("version-list"), (await call("/models")).items, versionTable);
  listed = versions;
}

function showRebuild({ rebuilding, rebuild_progress, rebuild_error }) {
  const failed = rebuild_error && ["bad", `${t("The last rebuild was given up, and the old model stays.")} ${rebuild_error}`];
  const running = rebuilding && ["", t("Rebuilding: {share} of the labels are learned.", { share: percent(Math.floor(20 * rebuild_progress) / 20) })];
  refill($("rebuild-state"), failed || running, (state) => state && element("p", { class: `notice ${state[0]}` }, state[1]));
  if (failed) $("rebuilding").querySelector(".outcome .good")?.remove();
}

async function showLists() {
  const [choices, imports] = await Promise.all([call("/admin/choices"), call("/imports"), showClasses()]);
  refill($("officers"), choices.officers, (all) => all.map((value) => element("option", { value })));
  const standing = imports.items.filter((each) => !each.withdrawn);
  offer($("imports"), [["", t("Any, or none")], ...standing.map((each) => [each.id,
    plural("{file}, {time} ({count} label)", "{file}, {time} ({count} labels)", each.labels, { file: each.file, time: moment(each.created_at) })])]);
  showErasures(metrics.erasures_pending, choices.erasures_completed_at);
  showHolds(choices.holds);
  await Promise.all([showRetention(), showAuditLog()]);
}

const ofChosenQuestion = (path) => forQuestion(path, $("classes-question").value);

async function showClasses() {
  const path = ofChosenQuestion("/classes");
  const { items } = await call(path);
  if (path === ofChosenQuestion("/classes")) offerClasses(items);
}

function offerClasses(classes) {
  const options = classes.map((each) => [each.name, plural("{name} ({count} case)", "{name} ({count} cases)", each.cases, each)]);
  for (const select of $("classes").querySelectorAll("form select")) offer(select, [["", t("Choose a class")], ...options]);
}

$("classes-question").onchange = () => {
  offerClasses([]); // Two questions may have classes of the same name, so no choice is carried over.
  refreshPage();
};

function versionTable(versions) {
  const button = ({ version }) => element("button",
    { id: `serve-${version}`, class: "quiet", "aria-label": t("Roll back to version {version}", { version: `${version}` }), onclick: rollBack(version) }, t("Roll back…"));
  const row = (each) => [...versionCells(each), each.serving ? "" : button(each)];
  if (!versions.length) return element("p", { class: "muted" }, t("Nothing has been learned yet."));
  return table([...VERSION_HEAD, t("Rollback")], versions.map(row), 4);
}

const rollBack = (version) => acting(async () => {
  await ask(t("Serve version {version}?", { version: `${version}` }),
    [t("Suggestions come from it until you end the rollback. Learning goes on behind it.")], t("Roll back"), { destroys: false });
  await post(`/models/${version}/rollback`);
  return t("Version {version} is being served.", { version: `${version}` });
});

$("resume").onclick = acting(async () => {
  const { resuming } = await post("/models/resume");
  return resuming ? t("The rollback ends as soon as the rebuild does.") : t("The latest version is being served.");
});

$("update").onclick = acting(async () => {
  const { pending } = await post("/update");
  return pending ? plural("Learning from {count} label now.", "Learning from {count} labels now.", pending) : t("No label is waiting.");
});

$("pause").onclick = acting(async () => {
  const answer = await post(metrics?.trainer.paused ? "/learning/resume" : "/learning/pause");
  return answer.paused ? t("Learning is paused.") : t("Learning goes on.");
});

$("rebuild").onsubmit = acting(async ({ preset, settings, by_date, candidate }) => {
  const changes = settings.split("\n").filter((line) => line.trim()).map((line) =>
    line.match(/^\s*([^=]+?)\s*=\s*(.*?)\s*$/)?.slice(1) ?? refuse(t("Write “{line}” as NAME=VALUE, such as replay.size=90.", { line: line.trim() })));
  const order = { preset: preset || null, settings: Object.fromEntries(changes), by_date: Boolean(by_date) };
  if (candidate) return tryCandidate(order, metrics?.questions ?? []);
  await ask(plural("Relearn from {count} label?", "Relearn from {count} labels?", (await call("/labels?limit=1")).total), [
    preset && preset !== metrics.preset &&
      t("The preset changes from {old} to {preset}, which starts from its own settings.", { old: metrics.preset, preset }),
    changes.length && t("With {settings}.", { settings: changes.map((change) => change.join("=")).join(", ") }),
    by_date && t("In the order of their dates."),
    t("The old model serves and learns until the new one is ready. All scores are then measured anew."),
    !$("trial").hidden && t("The candidate starts over too."),
  ], t("Rebuild"), { destroys: false });
  await post("/rebuild", order);
  return t("Asked for the rebuild.");
});

$("withdraw").onsubmit = acting(async ({ officer, import_id, since, until }) => {
  const time = (local) => (local ? new Date(local).toISOString() : null);
  const selection = { officer: officer || null, import_id: Number(import_id) || null, since: time(since), until: time(until) };
  if (!Object.values(selection).some(Boolean)) refuse(t("Name an officer, an import or a time span."));
  const { labels } = await post("/withdrawals", { ...selection, dry_run: true });
  if (!labels) refuse(t("No label meets these conditions."));
  await ask(plural("Withdraw {count} label?", "Withdraw {count} labels?", labels), [
    officer && t("Given by {officer}.", { officer: name(officer) }),
    import_id && t("From the import {file}.", { file: name($("imports").selectedOptions[0].text) }),
    since && t("Given from {time}.", { time: moment(since) }),
    until && t("Given before {time}.", { time: moment(until) }),
    t("A case that had another label before gets it back. The model is rebuilt."),
  ], t("Withdraw"));
  return plural("Withdrew {count} label.", "Withdrew {count} labels.", (await post("/withdrawals", selection)).labels);
});

$("rename").onsubmit = acting(async (names) => {
  await post(ofChosenQuestion("/classes/rename"), names);
  return t("Renamed the class.");
});

$("merge").onsubmit = acting(async (names) => {
  if (names.name === names.into) refuse(t("Choose two different classes."));
  const path = ofChosenQuestion("/classes/merge");
  const source = (await call(ofChosenQuestion("/classes"))).items.find((each) => each.name === names.name) ?? refuse(t("This class has changed. Choose it again."));
  await ask(plural("Move {count} case into another class?", "Move {count} cases into another class?", source.cases), [
    $("classes-question").value && t("In the question {question}.", { question: name($("classes-question").selectedOptions[0].text) }),
    t("The class {name} becomes part of {into}, and the model is rebuilt.", { name: name(names.name), into: name(names.into) }),
    t("This cannot be undone."),
  ], t("Merge"));
  await post(path, names);
  return t("Merged the classes.");
});

// The lists scan whole tables, so they are read only when something may have changed.
let occasions = 0; // Counts the actions and the changes of the tab's visibility.
let listsShow; // The state that the lists were last read in.
async function refresh() {
  const [seen, clearStale] = [occasions, clearingStale()];
  const [candidate, tuning] = await Promise.all([readCandidate(), showTuning(), showModel(), showWebhooks()]);
  const trial = [candidate?.rebuild, candidate?.verdict, Boolean(candidate?.error)];
  const rollback = [metrics.rolled_back && metrics.model_version, metrics.resuming];
  clearStale({ learning: metrics.trainer.paused, versions: rollback, rebuilding: trial, candidate: [trial, rollback], tuning });
  await showCandidate(candidate, metrics.questions, seen);
  const state = `${seen} ${metrics.erasures_pending} ${$("classes-question").value}`;
  if (listsShow !== state) await showLists();
  listsShow = state;
  await showAutomation(seen);
}

for (const occasion of ["acted", "visibilitychange"]) {
  addEventListener(occasion, () => {
    occasions += 1;
    if (!document.hidden) refresh();
  });
}
follow(refresh);
