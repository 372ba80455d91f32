// The dashboard's part for the inbox. An office that gets no reports has a page without it.
import { $, api } from "./base.js";
import { line, lineChart } from "./figures.js";
import { locale, number, plural, t } from "./language.js";
import { showFigure } from "./panel.js";
import { tile } from "./summary.js";

const FRESH_MILLISECONDS = 30_000; // It counts a month of reports, which is too much for every refresh of the page.
const UNITS = [["day", 86_400], ["hour", 3600], ["minute", 60], ["second", 1]];
const shortDay = new Intl.DateTimeFormat(locale, { day: "numeric", month: "short", timeZone: "UTC" }).format;

let workload;
let fetchedAt = -Infinity;

export async function refreshWorkload() {
  if (performance.now() - fetchedAt < FRESH_MILLISECONDS) return;
  workload = await api("/workload", { quiet: true });
  fetchedAt = performance.now();
  drawWorkload();
}

export function drawWorkload() {
  if (!workload) return;
  const { days, backlog, urgent, oldest_seconds, median_seconds, median_of } = workload;
  const decided = (day) => day.decided_by_person + day.decided_automatically;
  $("workload").hidden = !backlog && !days.some((day) => day.arrived || decided(day));
  if ($("workload").hidden) return;
  tile("backlog", number(backlog), t("Urgent: {count}", { count: urgent }));
  tile("oldest", duration(oldest_seconds), backlog ? t("Since it reached the inbox") : t("None is waiting."));
  tile("median-wait", duration(median_seconds), median_of
    ? plural("Of {count} decision by a person", "Of the latest {count} decisions by a person", median_of) : t("No report was decided by a person."));
  tile("today", number(days.at(-1).arrived), t("Decided today: {count}", { count: decided(days.at(-1)) }));
  const series = [
    line(t("Came in"), "accent", days, "arrived"),
    { ...line(t("Decided by a person"), "second", days, "decided_by_person"), dashed: true },
    days.some((day) => day.decided_automatically) && line(t("Decided automatically"), "class-2", days, "decided_automatically"),
  ].filter(Boolean);
  const labels = days.map(({ day }) => shortDay(new Date(day)));
  showFigure($("workload"), lineChart(t("Day"), labels, series, { counts: true, format: number, height: 170 }));
}

/** In the largest unit of which it has at least two. */
function duration(seconds) {
  if (seconds == null) return "–";
  const [unit, length] = UNITS.find(([, each]) => seconds >= 2 * each) ?? UNITS.at(-1);
  return new Intl.NumberFormat(locale, { style: "unit", unit, unitDisplay: "long" }).format(Math.round(seconds / length));
}
