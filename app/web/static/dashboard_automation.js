// The dashboard's part for automatic decisions. An office that has never had any gets a page without it.
import { finePercent, isOn, showStops, stateBadge } from "./automation.js";
import { $, api, badge, element } from "./base.js";
import { span } from "./figures.js";
import { moment, number, percent, plural, t } from "./language.js";
import { name, refill, table } from "./status.js";
import { tile } from "./summary.js";

const HEAD = [t("Class"), t("Wanted"), t("Audited precision"), t("State"), t("Audits"), t("Decided automatically"), t("Appeals"), t("Reversed")];

let wanted = false; // Whether the page is about the first question, the only one that is decided automatically.

export async function showAutomation({ questions, question }) {
  if (!$("automation")) return;
  wanted = !questions.length || questions[0].key === question;
  if (wanted) show(await api("/automation", { quiet: true }));
  $("automation").hidden = $("automation-notices").hidden = !wanted;
}

function show(automation) {
  const { recent, classes, waiting_audits, oldest_audit_at } = automation;
  showStops($("automation-notices"), automation);
  $("automation-span").textContent = isOn(automation)
    ? t("In the last {days} days.", recent) : t("They are turned off now. These figures are of the last {days} days.", recent);
  tile("automatic-share", recent.share == null ? "–" : percent(recent.share),
    plural("{automatic} of {count} report", "{automatic} of {count} reports", recent.reports, recent));
  tile("audited-precision", recent.audits ? percent(recent.precision) : "–", recent.audits
    ? plural("{span}, from {count} audit", "{span}, from {count} audits", recent.audits, { span: span(recent.precision_interval, percent) })
    : t("No audit is decided yet."));
  tile("appeals", number(recent.appeals), t("Reversed by an officer: {reversals}", recent));
  tile("waiting-audits", number(waiting_audits), oldest_audit_at ? t("The oldest since {time}", { time: moment(oldest_audit_at) }) : t("None is waiting."));
  $("automatic-classes").hidden = !isOn(automation);
  refill($("automatic-classes"), classes, () => table(HEAD, Object.entries(classes).map(line), 4));
}

function line([title, each]) {
  const { audits, automatic, appeals, reversals } = each.recent;
  return [name(title), finePercent(each.wanted_precision), audited(each), stateBadge(each), ...[audits, automatic, appeals, reversals].map(number)];
}

function audited({ wanted_precision, recent: { precision, precision_interval: interval } }) {
  if (precision == null) return element("span", { class: "muted" }, t("no audits yet"));
  return element("span", {}, percent(precision), " ", element("span", { class: "muted" }, `(${span(interval, percent)})`), " ",
    interval[1] < wanted_precision && badge(t("too low"), "bad"));
}
