// The admin page's part for automatic decisions. It asks the service for nothing until they are in use or it is opened.
import { checkedChoice, fillEditor, showCurves, total, typedChoice } from "./admin_automation_editor.js";
import { inNumbers } from "./admin_automation_estimates.js";
import { showReports } from "./admin_automation_reports.js";
import { acting, ask, call, refuse } from "./asking.js";
import { finePercent, isOn, showStops, stateBadge } from "./automation.js";
import { $, element } from "./base.js";
import { plural, t } from "./language.js";
import { name, refill, table } from "./status.js";

const MOST_NAMED = 10;

let isFollowed = "inUse" in $("automation-closed").dataset;
let opened = null; // The stored choice that the editor began with. Null while it is closed.
let drawnFor; // The version and the occasion that the curves were fetched for.
let readings = 0;

const auditing = ({ audit_share, audit_days, max_waiting_audits }) => ({ audit_share, audit_days, max_waiting_audits });
const comparable = (choice) => JSON.stringify([Object.entries(choice.precision).sort(), auditing(choice)]);
const isChanged = () => Boolean(opened) && comparable(typedChoice()) !== comparable(opened);

/** `occasion` changes whenever an action may have changed classes or reports. */
export async function showAutomation(occasion) {
  if (!isFollowed) return;
  const automation = await read();
  const state = `${automation.model_version} ${occasion}`;
  if (opened && drawnFor !== state) {
    const [editing, preview] = [opened, await call("/admin/automation")];
    if (opened === editing) showCurves(automation, preview);
    drawnFor = state;
  }
  await showReports(occasion, automation.recent.automatic);
}

async function read(options) {
  const reading = ++readings;
  const automation = await call("/automation", options);
  if (reading === readings) show(automation); // Only the latest request is shown, since an older answer may arrive after it.
  return automation;
}

function show(automation) {
  const [on, classes] = [isOn(automation), Object.entries(automation.classes)];
  showStops($("automation-notices"), automation);
  $("automation-state").textContent = on
    ? plural("They are on for {count} class. Officers audit {share} of the sure reports.",
      "They are on for {count} classes. Officers audit {share} of the sure reports.", classes.length, { share: finePercent(automation.audit_share) })
    : t("They are off, so officers decide every report.");
  $("save-automation").textContent = on ? t("Save the changes…") : t("Turn on…");
  $("stop-automation").hidden = $("automatic-classes").hidden = !on;
  $("automation-scope").hidden = !on && !opened;
  const expected = (each) => (each.state === "automatic" ? inNumbers([each], automation.audit_share, 0) : t("Officers decide these reports for now."));
  refill($("automatic-classes"), [classes, automation.audit_share], () => table(
    [t("Class"), t("Wanted precision"), t("State"), t("Decided automatically")],
    classes.map(([title, each]) => [name(title), finePercent(each.wanted_precision), stateBadge(each), expected(each)])));
}

/** Open the editor on a stored choice, or with null close it. */
function edit(automation) {
  opened = automation;
  $("automation").classList.toggle("editing", Boolean(opened));
  $("automation-closed").hidden = Boolean(opened);
  $("automation-editor").hidden = !opened;
  if (opened) $("automation-scope").hidden = false;
  $(opened ? "every-class" : "edit-automation").focus();
}

async function turnOff(choice) {
  await ask(t("Turn automatic decisions off?"), [
    t("Officers then decide every new report. Earlier automatic decisions stand, and can still be appealed."),
    t("The chosen classes and their precisions are not kept."),
  ], t("Turn off"), { destroys: false });
  await read({ method: "PUT", body: { ...auditing(choice), precision: {} } });
  edit(null);
  return t("Automatic decisions are off.");
}

$("edit-automation").onclick = acting(async () => {
  const [automation, preview] = await Promise.all([read(), call("/admin/automation")]);
  isFollowed = true;
  edit(automation);
  fillEditor(automation, preview);
});

$("automation-editor").onsubmit = acting(async () => {
  const [choice, stored] = [checkedChoice(), await read()];
  if (!isOn(choice)) return isOn(stored) ? turnOff(choice) : refuse(t("Tick at least one class."));
  const classes = Object.entries(choice.precision);
  const item = ([title, precision]) => element("li", {}, t("{name}, right at least {precision} of the time", { name: name(title), precision: finePercent(precision) }));
  await ask(isOn(stored) ? t("Change the automatic decisions?") : t("Turn automatic decisions on?"), [
    ![opened, choice].map(comparable).includes(comparable(stored)) &&
      element("p", { class: "notice warn" }, t("The choice has changed since you began to edit it. Saving replaces those changes with yours.")),
    [t("The model may decide these classes without an officer, wherever it has shown that precision:"), element("ul", {}, classes.slice(0, MOST_NAMED).map(item))],
    classes.length > MOST_NAMED && t("… and {count} more.", { count: classes.length - MOST_NAMED }),
    total(),
    t("Officers audit {share} of the sure reports. Any automatic decision can be appealed.", { share: finePercent(choice.audit_share) }),
  ], isOn(stored) ? t("Save") : t("Turn on"), { destroys: false });
  await read({ method: "PUT", body: choice });
  edit(null);
  return t("Saved. It holds for the reports that come in from now on.");
});

$("stop-automation").onclick = acting(async () => turnOff(await read()));

$("close-automation").onclick = acting(async () => {
  if (isChanged()) await ask(t("Discard your changes to the automatic decisions?"), [t("They are not saved yet.")], t("Discard"));
  edit(null);
});

addEventListener("beforeunload", (event) => isChanged() && event.preventDefault());
