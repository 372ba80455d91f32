// The parts of the dashboard that are words and numbers: the verdict, the tiles and the tables.
import { $, element } from "./base.js";
import { number, percent, plural, t } from "./language.js";
import { span, whyNoEarlierPeriod, whyUnscored } from "./figures.js";
import { reason } from "./panel.js";
import { VERSION_HEAD, decimal, fineDecimal, name, refill, signedDecimal, table, versionCells } from "./status.js";

const VERDICTS = {
  better: ["good", t("Yes, it is improving"), t("That is more than chance explains.")],
  steady: ["", t("It is holding steady"), t("The difference is within the noise.")],
  worse: ["bad", t("It is doing worse"), t("That is more than chance explains: look below for new words or a weak class.")],
};

export function showSummary(metrics) {
  refill($("verdict"), [metrics.trend, metrics.alert], verdict);
  for (const [id, field, format, why] of [
    ["macro-f1", "macro_f1", decimal, whyUnscored(metrics)],
    ["accuracy", "accuracy", percent, whyUnscored(metrics)],
    ["forgetting", "forgetting", fineDecimal, whyNoEarlierPeriod(metrics)],
    ["bwt", "bwt", signedDecimal, whyNoEarlierPeriod(metrics)],
  ]) {
    scoreTile(id, metrics[field], metrics[`${field}_interval`], { format, why });
  }
  tile("queue", number(metrics.labels.pending), queue(metrics));
  const { size, capacity } = metrics.buffer;
  tile("buffer-size", number(size), capacity ? plural("of {count} place", "of {count} places", capacity) : t("This strategy keeps no buffer."));
  refill(inside("classes"), Object.keys(metrics.classes).length ? metrics.classes : whyUnscored(metrics), classes);
  refill(inside("agreement"), metrics.agreement, agreement);
}

export function showVersions(versions) {
  refill(inside("versions"), versions, () =>
    versions.length ? table(VERSION_HEAD, versions.map(versionCells), 4) : reason(t("Nothing has been learned yet.")));
}

const inside = (id) => $(id).querySelector(".scroll");

export function tile(id, ...texts) {
  refill($(id), texts, ([value, note]) => [element("p", { class: "value" }, value), element("p", { class: "small" }, note)]);
}

/** `why` says why there is no value, and `few` why it has no interval. */
export function scoreTile(id, value, interval, { format = decimal, why, few = t("Too few held-out labels for an interval.") }) {
  if (value == null) tile(id, "–", why);
  else tile(id, format(value), interval ? span(interval, format) : few);
}

function verdict([trend, alert]) {
  const say = (tone, answer, why) => [element("p", { class: `answer ${tone}` }, answer), element("p", {}, why)];
  if (alert) return say("bad", t("No, it fell sharply"),
    t("Held-out F1 fell from {earlier} to {f1}.", { earlier: decimal(alert.baseline_f1), f1: decimal(alert.f1) }));
  if (!trend) return say("muted", t("Too early to say"), t("It takes about 100 learned labels to compare the latest with those before."));
  const [tone, answer, certainty] = VERDICTS[trend.verdict];
  const change = t("Its suggestions reached an F1 of {f1} on the latest {count} labels, against {earlier} on as many before them.",
    { f1: decimal(trend.f1), count: trend.labels, earlier: decimal(trend.earlier_f1) });
  return say(tone, answer, `${change} ${certainty}`);
}

function queue({ labels, trainer, update_every }) {
  if (trainer.paused) return t("Learning is paused.");
  if (labels.pending < update_every) return t("{count} to the next update", { count: update_every - labels.pending });
  if (!trainer.alive || trainer.error) return t("Waiting for the trainer.");
  return trainer.seconds_remaining == null ? t("Being learned.") : remaining(trainer.seconds_remaining);
}

function remaining(seconds) {
  if (seconds < 90) return plural("About {count} second remaining", "About {count} seconds remaining", Math.ceil(seconds));
  if (seconds < 5400) return plural("About {count} minute remaining", "About {count} minutes remaining", Math.round(seconds / 60));
  return plural("About {count} hour remaining", "About {count} hours remaining", Math.round(seconds / 3600));
}

/** A share as a dot on a track from 0 to 1, with its interval around it. */
function gauge(share, interval, missing) {
  if (share == null) return element("span", { class: "muted" }, missing);
  const track = element("span", { class: "track", role: "img", "aria-label": t("95% interval: {span}", { span: span(interval, percent) }), title: span(interval, percent) });
  Object.entries({ share, low: interval[0], high: interval[1] }).forEach(([key, value]) => track.style.setProperty(`--${key}`, value));
  return element("span", { class: "gauge" }, element("span", { class: "number" }, percent(share)), track);
}

function classes(all) {
  if (typeof all === "string") return reason(all);
  const rows = Object.entries(all).sort(([, a], [, b]) => a.f1 - b.f1).map(([title, each]) => [
    name(title), gauge(each.precision, each.precision_interval, t("never predicted")), gauge(each.recall, each.recall_interval),
    decimal(each.f1), number(each.support),
  ]);
  return table([t("Class"), t("Precision"), t("Recall"), "F1", t("Labels")], rows, 3);
}

function agreement({ shown, blind }) {
  if (!shown.decisions && !blind.decisions) return reason(t("No decision has had a suggestion yet. Those at the desk do; imported labels do not count."));
  const row = (title, { rate, interval, decisions }) => [title, gauge(rate, interval, t("no decisions yet")), number(decisions)];
  const rates = table([t("Suggestion"), t("Officers agreed"), t("Decisions")], [row(t("Shown"), shown), row(t("Held back"), blind)], 2);
  if (!shown.decisions || !blind.decisions) return rates;
  const raised = plural("Seeing the suggestion raises agreement by {count} percentage point.",
    "Seeing the suggestion raises agreement by {count} percentage points.", Math.round(100 * (shown.rate - blind.rate)));
  const follows = shown.interval[0] > blind.interval[1];
  return [rates, element("p", { class: `notice small ${follows ? "warn" : ""}` },
    follows ? raised : t("So far there is no clear sign that officers follow the suggestion."))];
}
