import { showHolds, showRetention } from "./admin_erasure.js";
import { acting, ask, call, post, refuse } from "./asking.js";
import { $, element } from "./base.js";
import { moment, number } from "./language.js";
import { count, follow, name, refill, showState, table, versionCells } from "./status.js";

const AUDIT_PAGE = 50;
const auditStarts = []; // The id before which each older page begins.

let metrics;
let listed; // The versions that the table was fetched for.

async function showModel() {
  metrics = await call("/metrics");
  showState(metrics);
  const { paused } = metrics.trainer;
  $("queue").textContent = `${count(metrics.labels.pending, "label")} waiting. An update takes ${metrics.update_every}, or fewer if you ask for it now.`;
  $("pause").textContent = paused ? "Resume learning" : "Pause learning";
  $("update").disabled = paused;
  $("resuming").hidden = !metrics.rolled_back;
  const versions = `${metrics.model_version} ${metrics.latest_version}`;
  if (listed !== versions) refill($("version-list"), (await call("/models")).items, versionTable);
  listed = versions;
}

async function showLists() {
  const [choices, classes, imports] = await Promise.all(["/admin/choices", "/classes", "/imports"].map((path) => call(path)));
  refill($("officers"), choices.officers, (all) => all.map((value) => element("option", { value })));
  const standing = imports.items.filter((each) => !each.withdrawn);
  offer($("imports"), "Any, or none", standing.map((each) => [each.id, `${each.file}, ${moment(each.created_at)} (${count(each.labels, "label")})`]));
  for (const select of $("classes").querySelectorAll("select")) {
    offer(select, "Choose a class", classes.items.map((each) => [each.name, `${each.name} (${count(each.cases, "case")})`]));
  }
  showHolds(choices.holds);
  await Promise.all([showRetention(), showAudit()]);
}

function offer(select, none, options) {
  const chosen = select.value;
  refill(select, [["", none], ...options], (all) => all.map(([value, text]) => element("option", { value }, text)));
  if (options.some(([value]) => String(value) === chosen)) select.value = chosen;
}

async function showAudit() {
  const before = auditStarts.length ? `&before=${auditStarts.at(-1)}` : "";
  const { items } = await call(`/audit?limit=${AUDIT_PAGE + 1}${before}`);
  const page = items.slice(0, AUDIT_PAGE);
  const row = (entry) => [moment(entry.at), name(entry.actor), entry.action, name(entry.subject)];
  refill($("audit"), page, () => (page.length ? table(["When", "Who", "Did", "To"], page.map(row)) : element("p", { class: "muted" }, "Nothing yet.")));
  const turn = (change) => () => (change(), $("audit").scrollTo(0, 0), showAudit());
  Object.assign($("newer"), { disabled: !auditStarts.length, onclick: turn(() => auditStarts.pop()) });
  Object.assign($("older"), { disabled: items.length <= AUDIT_PAGE, onclick: turn(() => auditStarts.push(page.at(-1).id)) });
}

function versionTable(versions) {
  const button = ({ version }) => element("button",
    { id: `serve-${version}`, class: "quiet", "aria-label": `Roll back to version ${version}`, onclick: rollBack(version) }, "Roll back…");
  const row = (each) => [...versionCells(each), moment(each.created_at), number(each.updates), each.serving ? "" : button(each)];
  if (!versions.length) return element("p", { class: "muted" }, "Nothing has been learned yet.");
  return table(["Version", "Ends the period", "Preset", "Published", "Updates", "Rollback"], versions.map(row), 4);
}

const rollBack = (version) => acting(async () => {
  await ask(`Serve version ${version}?`, ["Suggestions come from it until you end the rollback. Learning goes on behind it."], "Roll back", { destroys: false });
  await post(`/models/${version}/rollback`);
  return `Version ${version} is being served.`;
});

$("resume").onclick = acting(async () => {
  await post("/models/resume");
  return "The latest version is being served.";
});

$("update").onclick = acting(async () => {
  const { pending } = await post("/update");
  return pending ? `Learning from ${count(pending, "label")} now.` : "No label is waiting.";
});

$("pause").onclick = acting(async () => {
  const answer = await post(metrics?.trainer.paused ? "/learning/resume" : "/learning/pause");
  return answer.paused ? "Paused." : "Resumed.";
});

$("rebuild").onsubmit = acting(async ({ preset, settings, by_date }) => {
  const changes = settings.split("\n").filter((line) => line.trim()).map((line) =>
    line.match(/^\s*([^=]+?)\s*=\s*(.*?)\s*$/)?.slice(1) ?? refuse(`Write "${line.trim()}" as NAME=VALUE, such as replay.size=90.`));
  await ask(`Relearn from ${count((await call("/metrics")).labels.total, "label")}?`, [
    preset && preset !== metrics.preset && `The preset changes from ${metrics.preset} to ${preset}, which starts from its own settings.`,
    changes.length && `With ${changes.map((change) => change.join("=")).join(", ")}.`,
    by_date && "In the order of their dates.",
    "The old model serves until the new one is ready. All scores are then measured anew.",
  ], "Rebuild", { destroys: false });
  await post("/rebuild", { preset: preset || null, settings: Object.fromEntries(changes), by_date: Boolean(by_date) });
  return "Asked for the rebuild. The top of the page shows how it goes.";
});

$("withdraw").onsubmit = acting(async ({ officer, import_id, since, until }) => {
  const time = (local) => (local ? new Date(local).toISOString() : null);
  const selection = { officer: officer || null, import_id: Number(import_id) || null, since: time(since), until: time(until) };
  if (!Object.values(selection).some(Boolean)) refuse("Name an officer, an import or a time span.");
  const { labels } = await post("/withdrawals", { ...selection, dry_run: true });
  if (!labels) refuse("No label meets these conditions.");
  await ask(`Withdraw ${count(labels, "label")}?`, [
    officer && ["Given by ", name(officer), "."],
    import_id && ["From the import ", name($("imports").selectedOptions[0].text), "."],
    since && `Given from ${moment(since)}.`,
    until && `Given before ${moment(until)}.`,
    "A case that had another label before gets it back. The model is rebuilt.",
  ], "Withdraw");
  return `Withdrew ${count((await post("/withdrawals", selection)).labels, "label")}.`;
});

$("rename").onsubmit = acting(async (names) => {
  await post("/classes/rename", names);
  return "Renamed the class.";
});

$("merge").onsubmit = acting(async (names) => {
  if (names.name === names.into) refuse("Choose two different classes.");
  const source = (await call("/classes")).items.find((each) => each.name === names.name) ?? refuse("This class has changed. Choose it again.");
  await ask(`Move ${count(source.cases, "case")} into another class?`, [
    ["The class ", name(names.name), " becomes part of ", name(names.into), ", and the model is rebuilt. This cannot be undone."],
  ], "Merge");
  await post("/classes/merge", names);
  return "Merged the classes.";
});

// The lists scan whole tables, so they are read only when something may have changed.
let stale = true;
async function refresh() {
  const lists = stale && showLists();
  await Promise.all([showModel(), lists]);
  if (lists) stale = false;
}

for (const occasion of ["acted", "visibilitychange"]) {
  addEventListener(occasion, () => {
    stale = true;
    if (!document.hidden) refresh();
  });
}
follow(refresh);
