// The admin page's part for tuning: the switch with its cost, the tuning that is under way, and the earlier ones.
import { acting, ask, call, post } from "./asking.js";
import { $, badge, element } from "./base.js";
import { locale, moment, percent, plural, sentences, t } from "./language.js";
import { fineDecimal, refill } from "./status.js";

const WAITS = {
  labels: t("The tuning waits until the model has learned the labels."),
  tuner: t("The tuning waits for a server that runs tunings."),
  candidate: t("The new encoder has won, and is promoted once the candidate is promoted or dropped."),
  pause: t("The new encoder has won, and is promoted once learning is resumed."),
  rollback: t("The new encoder has won, and is promoted once the rollback ends."),
};
const OUTCOMES = {
  waiting: [t("Won"), "good"], promoted: [t("Promoted")], lost: [t("Not better")],
  failed: [t("Failed"), "bad"], cancelled: [t("Cancelled")], revoked: [t("Revoked"), "warn"],
};
const REVOKES = t("Erasing or withdrawing a case that the encoder was tuned on brings back the published encoder, until the next tuning has ended.");

let enabled, trainingLabels, unfinished, inUse, isFirst;
let cost, costFor; // The estimate, and the number of labels at which it was made.

const inUnit = (value, unit, digits = 2) =>
  value.toLocaleString(locale, { style: "unit", unit, unitDisplay: unit.endsWith("byte") ? "short" : "long", maximumSignificantDigits: digits });
const duration = (seconds) => (seconds < 5400 ? inUnit(Math.ceil(seconds / 60), "minute") : inUnit(seconds / 3600, "hour"));
const size = (bytes) => (bytes < 1e9 ? inUnit(bytes / 1e6, "megabyte") : inUnit(bytes / 1e9, "gigabyte"));

async function costText(labels) {
  if (!cost || Math.abs(labels - costFor) > costFor / 20) [cost, costFor] = [await call("/admin/tuning-cost"), labels];
  return t("On this machine, a tuning on {labels} labels takes about {time} at low priority and {memory} of memory, and its result {stored} in the database.",
    { labels: cost.labels, time: duration(cost.seconds), memory: size(cost.memory_bytes), stored: size(cost.stored_bytes) });
}

/** A line for the dialogs that erase cases. */
export const revocationWarning = () => inUse && REVOKES;

/** Returns the part's state for `clearingStale`, which removes the last action's message when that changes. */
export async function showTuning() {
  const { labels, next_at, items, ...state } = await call("/tunings");
  if (state.enabled || !$("tuning-cost").hidden) Object.assign($("tuning-cost"), { hidden: false, textContent: await costText(labels) });
  [enabled, trainingLabels] = [state.enabled, labels];
  [inUse, isFirst] = [items.some((each) => each.in_use && each.status === "promoted"), !items.length];
  unfinished = items.find(({ status }) => ["requested", "running", "waiting"].includes(status));
  const next = next_at > labels && t("The next tuning starts at {count} training labels, and there are {labels}.", { count: next_at, labels });
  const encoder = inUse ? t("A tuned encoder is in use.") : t("Tuning is on, and no tuned encoder is in use.");
  $("tuning-state").textContent = enabled ? sentences(encoder, next) : t("Tuning is off.");
  Object.assign($("switch-tuning"), { hidden: false, textContent: enabled ? t("Switch off…") : t("Switch on…") });
  $("tune").hidden = !enabled || Boolean(unfinished);
  $("cancel-tuning").hidden = $("tuning-now").hidden = !unfinished;
  $("tuning-progress").value = unfinished?.progress ?? 0;
  $("tuning-step").textContent = unfinished ? progressText(unfinished) : "";
  const ended = items.filter(({ status }) => Object.hasOwn(OUTCOMES, status));
  $("tunings").hidden = !ended.length;
  refill($("tunings"), ended, (all) => all.map(item));
  return [enabled, unfinished?.id];
}

function progressText({ id, status, waits_for, progress, seconds_remaining: remaining }) {
  if (waits_for) return WAITS[waits_for];
  if (status === "waiting") return t("The new encoder has won. The model is being relearned with it.");
  const done = t("Tuning {id}: {share} is done.", { id: `${id}`, share: percent(Math.floor(100 * progress) / 100) });
  return remaining === null ? done : `${done} ${t("Time left: about {time}.", { time: duration(remaining) })}`;
}

function item({ id, status, in_use, reason, finished_at, cases, trial }) {
  const lines = [
    reason,
    cases && trial && plural("Tuned on {count} case, and tried on {others} others.", "Tuned on {count} cases, and tried on {others} others.", cases, { others: trial.kept_out }),
    trial && t("F1: {own}, against {rival} with the encoder before it.", { own: fineDecimal(trial.f1), rival: fineDecimal(trial.rival_f1) }),
    trial && t("Squared error: {own}, against {rival}.", { own: fineDecimal(trial.error), rival: fineDecimal(trial.rival_error) }),
  ];
  return element("li", {},
    element("div", { class: "row" },
      element("strong", {}, t("Tuning {id}", { id: `${id}` })),
      in_use && status === "promoted" ? badge(t("In use"), "good") : badge(...OUTCOMES[status]),
      element("span", { class: "muted small" }, moment(finished_at))),
    element("p", { class: "small" }, sentences(...lines)));
}

$("switch-tuning").onclick = acting(async () => {
  const on = !enabled;
  const restart = t("A server whose configuration names the old settings then refuses to start.");
  if (on) {
    const estimate = await costText(trainingLabels);
    await ask(t("Switch to the preset accurate?"), [
      t("The model is rebuilt, and keeps the settings that you have changed."),
      isFirst && t("Tuning starts at {count} training labels, and again as they grow.", { count: cost.least }),
      estimate,
      !cost.has_encoder && t("It downloads a sentence encoder, with which predictions are far slower than now."),
      REVOKES,
      restart,
    ], t("Switch on"), { destroys: false });
  } else {
    await ask(t("Switch to the preset balanced?"), [t("The model is rebuilt with the published encoder, and tuning ends."), restart], t("Switch off"));
  }
  await post("/admin/tuning", { on });
  return on ? t("Switched tuning on.") : t("Switched tuning off.");
});

$("tune").onclick = acting(async () => {
  await post("/tunings");
  $("switch-tuning").focus(); // The button is about to go.
  return t("Asked for a tuning.");
});

$("cancel-tuning").onclick = acting(async () => {
  const { id } = unfinished;
  await ask(t("Discard tuning {id}?", { id: `${id}` }), [t("Its work is deleted. The model that is served stays as it is.")], t("Discard the tuning"));
  await call(`/tunings/${id}`, { method: "DELETE" });
  $("switch-tuning").focus();
  return t("Cancelled the tuning.");
});
