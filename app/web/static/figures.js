// From /metrics to each chart's figures. A chart that cannot be drawn yet gives the reason instead.
import { alphabetically, number, percent as wholePercent, t } from "./language.js";
import { heatMap, lines, stacked } from "./charts.js";
import { decimal, kindOf } from "./status.js";

const MOST_STACKED = 8; // More colours than this cannot be told apart.

const ONLY_NONE = t("These answers name no class so far.");

export const span = ([low, high], format = decimal) => t("{low} to {high}", { low: format(low), high: format(high) });

const percent = (share) => (share > 0 && share < 0.005 ? `<${wholePercent(0.01)}` : wholePercent(share));
const total = (counts) => Object.values(counts).reduce((sum, each) => sum + each, 0);
// Class names are anybody's, so "constructor" must not find what every object has.
const countOf = (counts, name) => (Object.hasOwn(counts, name) ? counts[name] : null);
const classesIn = (all) => [...new Set(all.flatMap(Object.keys))].sort(alphabetically);
const captionOf = ({ period, historical }) => (historical ? t("{period} (historical)", { period }) : period);

/** The current periods and the historical ones, in one order. */
function timeline(metrics) {
  const byName = new Map([...metrics.historical_periods, ...metrics.periods].map((each) => [each.period, each]));
  return metrics.period_order.map((period) => byName.get(period));
}

/** A question that was added later was not known to the models of the periods before. */
export const whyNoEarlierPeriod = ({ questions }) => (questions.length
  ? t("Needs held-out labels from a period that ended after this question was first learned.")
  : t("Needs held-out labels from a period that has ended."));

export function whyUnscored({ labels, latest_version, evaluated_version, accuracy, macro_f1, questions }) {
  if (!latest_version || (questions.length && !labels.trained && !labels.held_out)) return t("Nothing has been learned yet.");
  if (!evaluated_version) return t("The latest version is being scored.");
  if (!labels.trained) return t("Every label so far is held out, so nothing has been learned.");
  if (accuracy != null && macro_f1 == null) return t("No held-out answer names a class so far, so none can be scored.");
  if (labels.held_out) return t("The held-out labels are being scored.");
  return questions.length ? t("No case that answers this question is held out yet. Of the first 100 cases, none is.")
    : t("No label is held out yet. That begins after the first 100.");
}

export function curve({ learning_curve }) {
  if (!learning_curve.length) return t("The curve begins once about 50 labels are learned.");
  const labels = learning_curve.map(({ through }) => number(through));
  const series = [line(t("Prequential F1"), "accent", learning_curve, "f1", "interval")];
  return lineChart(t("Labels learned"), labels, series, { share: true, height: 170, xTitle: t("Labels learned") });
}

export function periods(metrics) {
  const all = timeline(metrics);
  const series = [
    line(t("Held-out F1"), "accent", all.map((period) => (period.historical ? {} : period)), "f1"),
    { ...line(t("Prequential F1"), "second", all, "prequential_f1"), dashed: true },
    line(t("Historical F1, kept when retention erased the cases"), "muted", all.map((period) => (period.historical ? period : {})), "f1"),
  ];
  const values = all.map((period) => period.support);
  const support = values.some(Boolean) ? { name: t("Held-out labels"), values } : undefined;
  return lineChart(t("Period"), all.map(captionOf), series, { share: true, fromZero: true, support, height: 280 }) ?? whyUnscored(metrics);
}

export function retained(metrics) {
  const trained = metrics.periods.slice(0, metrics.matrix.length);
  const ends = trained.map((period) => period.at_end);
  const series = [line("BWT", "accent", ends, "bwt"), { ...line(t("Forgetting"), "second", ends, "forgetting"), dashed: true }];
  return lineChart(t("At the end of"), trained.map(({ period }) => period), series, { height: 294 }) ?? whyNoEarlierPeriod(metrics);
}

export function words({ periods }) {
  const series = [line(t("New words"), "accent", periods, "new_word_share")];
  const options = { share: true, fromZero: true, height: 200, format: percent };
  return lineChart(t("Period"), periods.map(({ period }) => period), series, options) ?? t("Needs a second period to compare with the first.");
}

export function matrix(metrics) {
  const labels = metrics.periods.slice(0, metrics.matrix.length).map(({ period }) => period);
  const known = metrics.matrix.flat().filter((f1) => f1 != null).sort((a, b) => a - b);
  if (!known.length) return whyUnscored(metrics);
  const values = metrics.matrix.map((row) => labels.map((_, place) => row[place] ?? null));
  const options = { range: [known[0], known.at(-1)], xTitle: t("Held-out labels of"), yTitle: t("Model at the end of") };
  return heat(t("Model at the end of"), labels, [...labels.slice(0, -1), t("now")], values, decimal, options);
}

export function confusion(metrics) {
  const counts = metrics.confusion;
  const [rows, labels] = [classesIn([counts]), classesIn([counts, ...Object.values(counts)])];
  if (!rows.length) return whyUnscored(metrics);
  const cells = rows.map((row) => labels.map((answer) => countOf(counts[row], answer)));
  const values = cells.map((line) => line.map((cases) => cases && cases / total(line)));
  const figure = heat(t("Label"), labels, rows, values, percent, { range: [0, 1], named: true, upright: true, xTitle: t("Predicted as"), yTitle: t("Label") });
  const withCounts = ([title, ...shares], row) => [title, ...shares.map((share, place) => share && `${number(cells[row][place])} (${share})`)];
  return { ...figure, body: figure.body.map(withCounts) };
}

export function shares(metrics) {
  const all = timeline(metrics);
  const [labels, counts] = [all.map(captionOf), all.map((period) => period.labels)];
  const [rows, totals] = [classesIn(counts), counts.map(total)];
  if (!rows.length) return kindOf(metrics) === "many" && metrics.buffer.size ? ONLY_NONE : whyUnscored(metrics);
  const values = rows.map((name) => counts.map((each, place) => countOf(each, name) && each[name] / totals[place]));
  if (rows.length > MOST_STACKED) return heat(t("Class"), labels, rows, values, percent, { named: true });
  const body = labels.map((label, place) => [label, ...values.map((row) => (totals[place] ? percent(row[place] ?? 0) : null))]);
  return { draw: stacked, labels, rows, values, format: percent, head: [t("Period"), ...rows], body };
}

export function buffer(metrics) {
  if (!metrics.buffer.capacity) return t("This strategy keeps no buffer.");
  if (!metrics.buffer.size) return t("Nothing has been learned yet.");
  // An object would put periods that look like numbers first.
  const labels = [...new Set([...metrics.period_order, ...Object.keys(metrics.buffer_contents)])]
    .filter((period) => Object.hasOwn(metrics.buffer_contents, period));
  const counts = labels.map((period) => metrics.buffer_contents[period]);
  const rows = classesIn(counts);
  if (!rows.length) return ONLY_NONE;
  return heat(t("Class"), labels, rows, rows.map((name) => counts.map((each) => countOf(each, name))), number, { named: true });
}

export function line(name, token, points, field, interval = `${field}_interval`) {
  return { name, token, values: points.map((each) => each[field] ?? null), intervals: points.map((each) => each[interval] ?? null) };
}

export function lineChart(title, labels, all, { format = decimal, support, ...options }) {
  const series = all.filter(({ values }) => values.some((value) => value != null));
  if (!series.length) return null;
  const cell = ({ values, intervals }, place) =>
    values[place] == null ? null : format(values[place]) + (intervals[place] ? ` (${span(intervals[place], format)})` : "");
  const columns = support ? [...series, support] : series;
  const body = labels.map((label, place) =>
    [label, ...columns.map((column) => (column === support ? number(column.values[place]) : cell(column, place)))]);
  return { draw: lines, labels, series, support, format, ...options, head: [title, ...columns.map(({ name }) => name)], body };
}

function heat(title, labels, rows, values, format, options) {
  // Formatting by locale is slow, and thousands of cells share a few values.
  const texts = new Map([...new Set(values.flat())].map((value) => [value, value == null ? null : format(value)]));
  const range = [0, [...texts.keys()].reduce((most, value) => Math.max(most, value), 0)];
  const body = rows.map((name, row) => [name, ...values[row].map((value) => texts.get(value))]);
  return { draw: heatMap, byCell: true, labels, rows, values, format, range, ...options, head: [title, ...labels], body };
}
