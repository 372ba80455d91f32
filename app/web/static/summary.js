// The parts of the dashboard that are words and numbers: the verdict, the tiles and the tables.
import { $, element } from "./base.js";
import { moment, number, percent } from "./language.js";
import { NO_EARLIER_PERIOD, span, whyUnscored } from "./figures.js";
import { reason } from "./panel.js";
import { count, decimal, name, refill, table, versionCells } from "./status.js";

const VERDICTS = {
  better: ["good", "Yes, it is improving", "That is more than chance explains."],
  steady: ["", "It is holding steady", "The difference is within the noise."],
  worse: ["bad", "It is doing worse", "That is more than chance explains: look below for new words or a weak class."],
};

export function showSummary(metrics) {
  refill($("verdict"), [metrics.trend, metrics.alert], verdict);
  const signed = (value) => (value >= 0.0005 ? "+" : "") + decimal(value, 3);
  for (const [id, field, format, why] of [
    ["macro-f1", "macro_f1", decimal, whyUnscored(metrics)],
    ["accuracy", "accuracy", percent, whyUnscored(metrics)],
    ["forgetting", "forgetting", (value) => decimal(value, 3), NO_EARLIER_PERIOD],
    ["bwt", "bwt", signed, NO_EARLIER_PERIOD],
  ]) {
    const [value, interval] = [metrics[field], metrics[`${field}_interval`]];
    const certainty = interval ? span(interval, format) : "Too few held-out labels for an interval.";
    tile(id, value == null ? "–" : format(value), value == null ? why : certainty);
  }
  tile("queue", number(metrics.labels.pending), queue(metrics));
  tile("buffer-size", number(metrics.buffer.size), metrics.buffer.capacity ? `of ${number(metrics.buffer.capacity)} places` : "This strategy keeps none.");
  refill(inside("classes"), Object.keys(metrics.classes).length ? metrics.classes : whyUnscored(metrics), classes);
  refill(inside("agreement"), metrics.agreement, agreement);
}

export function showVersions(versions) {
  const row = (version) => [...versionCells(version), moment(version.created_at), number(version.updates)];
  refill(inside("versions"), versions, () =>
    versions.length ? table(["Version", "Ends the period", "Preset", "Published", "Updates"], versions.map(row), 4) : reason("Nothing has been learned yet."));
}

const inside = (id) => $(id).querySelector(".scroll");

function tile(id, ...texts) {
  refill($(id), texts, ([value, note]) => [element("p", { class: "value" }, value), element("p", { class: "small" }, note)]);
}

function verdict([trend, alert]) {
  const say = (tone, answer, why) => [element("p", { class: `answer ${tone}` }, answer), element("p", {}, why)];
  if (alert) return say("bad", "No, it fell sharply", `Held-out F1 fell from ${decimal(alert.baseline_f1)} to ${decimal(alert.f1)}.`);
  if (!trend) return say("muted", "Too early to say", "It takes about 100 learned labels to compare the latest with those before.");
  const [tone, answer, certainty] = VERDICTS[trend.verdict];
  return say(tone, answer, `Its suggestions reached an F1 of ${decimal(trend.f1)} on the latest ${number(trend.labels)} labels, ` +
    `against ${decimal(trend.earlier_f1)} on as many before them. ${certainty}`);
}

function queue({ labels, trainer, update_every }) {
  if (trainer.paused) return "Learning is paused.";
  if (labels.pending < update_every) return `${number(update_every - labels.pending)} to the next update`;
  if (!trainer.alive || trainer.error) return "Waiting for the trainer.";
  return trainer.seconds_remaining == null ? "Being learned." : `About ${duration(trainer.seconds_remaining)} remaining`;
}

function duration(seconds) {
  if (seconds < 90) return count(Math.ceil(seconds), "second");
  return seconds < 5400 ? count(Math.round(seconds / 60), "minute") : count(Math.round(seconds / 3600), "hour");
}

/** A share as a dot on a track from 0 to 1, with its interval around it. */
function gauge(share, interval, missing) {
  if (share == null) return element("span", { class: "muted" }, missing);
  const track = element("span", { class: "track", role: "img", "aria-label": `95% interval ${span(interval, percent)}`, title: span(interval, percent) });
  Object.entries({ share, low: interval[0], high: interval[1] }).forEach(([key, value]) => track.style.setProperty(`--${key}`, value));
  return element("span", { class: "gauge" }, element("span", { class: "number" }, percent(share)), track);
}

function classes(all) {
  if (typeof all === "string") return reason(all);
  const rows = Object.entries(all).sort(([, a], [, b]) => a.f1 - b.f1).map(([title, each]) => [
    name(title), gauge(each.precision, each.precision_interval, "never predicted"), gauge(each.recall, each.recall_interval),
    decimal(each.f1), number(each.support),
  ]);
  return table(["Class", "Precision", "Recall", "F1", "Labels"], rows, 3);
}

function agreement({ shown, blind }) {
  if (!shown.decisions && !blind.decisions) return reason("No decision has had a suggestion yet. Those at the desk do; imported labels do not count.");
  const row = (title, { rate, interval, decisions }) => [title, gauge(rate, interval, "no decisions yet"), number(decisions)];
  const rates = table(["Suggestion", "Officers agreed", "Decisions"], [row("Shown", shown), row("Held back", blind)], 2);
  if (!shown.decisions || !blind.decisions) return rates;
  const points = count(Math.round(100 * (shown.rate - blind.rate)), "percentage point");
  const follows = shown.interval[0] > blind.interval[1];
  return [rates, element("p", { class: `notice small ${follows ? "warn" : ""}` },
    follows ? `Seeing the suggestion raises agreement by ${points}.` : "So far there is no clear sign that officers follow the suggestion.")];
}
