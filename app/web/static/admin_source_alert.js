// The guided step after an alert about an officer or an import: preview, confirm, and the rebuild's progress.
import { acting, ask, post } from "./asking.js";
import { $ } from "./base.js";
import { moment, percent, plural, t } from "./language.js";
import { finding, name } from "./status.js";

let alert;
let remedied; // The id of the alert that was remedied from this page.

export function showSourceAlert(metrics) {
  const { rebuilding, rebuild_progress: progress } = metrics.trainer;
  alert = metrics.source_alert;
  if (alert && alert.id !== remedied) remedied = undefined;
  const follows = Boolean(remedied) && !alert;
  $("source-alert").hidden = !(alert || follows || $("source-alert").querySelector(".outcome .notice"));
  $("suspicion").hidden = !alert;
  $("finding").textContent = alert ? finding(metrics) : "";
  const source = alert?.import_id ? { import_id: alert.import_id } : { officer: alert?.officer ?? "" };
  $("suspect-labels").href = `/history#${new URLSearchParams(source)}`;
  $("remedying").hidden = !(follows && rebuilding);
  $("remedied").hidden = !(follows && !rebuilding && !metrics.rolled_back);
  $("remedy-state").textContent = t("Rebuilding: {share} of the labels are learned.", { share: percent(progress ?? 0) });
  $("remedy-progress").value = progress ?? 0;
}

function steps({ officer, import_id, since }, { rolled_back, ends_rollback, model_version, opinions, reports }) {
  return [
    rolled_back ? t("Version {version}, the last good one, is served at once.", { version: `${model_version}` })
      : t("No good version is kept, so the present model is served until the rebuild ends."),
    import_id ? t("All labels of import {id} are withdrawn.", { id: `${import_id}` })
      : t("The labels that {officer} has given since {time} are withdrawn. A few sound ones may be among them.", { officer: name(officer), time: moment(since) }),
    opinions && plural("So is {count} opinion.", "So are {count} opinions.", opinions),
    reports && plural("{count} report returns to the inbox.", "{count} reports return to the inbox.", reports),
    t("The model is rebuilt without them, and is then served by itself."),
    ends_rollback && t("That ends the rollback which stands now."),
  ];
}

$("remedy").onclick = acting(async () => {
  const shown = alert;
  const path = `/source-alerts/${shown.id}/remedy`;
  const preview = await post(path, { dry_run: true });
  await ask(plural("Withdraw {count} label?", "Withdraw {count} labels?", preview.labels), steps(shown, preview), t("Carry out the remedy"));
  const { labels } = await post(path);
  remedied = shown.id;
  $("source-alert").focus();
  return plural("Withdrew {count} label.", "Withdrew {count} labels.", labels);
});

$("dismiss").onclick = acting(async () => {
  const { id } = alert;
  await ask(t("Keep these labels?"), [t("The alert ends, and the last good version is no longer kept for it.")], t("Dismiss the alert"));
  await post(`/source-alerts/${id}/dismiss`);
  $("source-alert").focus();
  return t("Dismissed the alert.");
});
