// What the dashboard and the admin page both say of GET /automation.
import { badge } from "./base.js";
import { locale, t } from "./language.js";
import { name, refill, titledNotice } from "./status.js";

export const STOPS = {
  alert: t("The model's scores fell sharply. Officers decide everything for as long as that alert stands."),
  source_alert: t("Some labels contradict the predictions. Officers decide everything for as long as that alert stands."),
  audits_overdue: t("Audits have waited too long, or too many are waiting. Officers decide everything until they have caught up on the inbox."),
  withdrawal: t("Withdrawn labels are being unlearned. Officers decide everything until the model is rebuilt."),
  no_ngrams: t("This model cannot tell when a text is unlike all that it has learned. An administrator can rebuild it with the preset balanced or fast."),
};
const STATES = {
  automatic: [t("automatic"), "good"],
  stopped: [t("stopped"), "warn"],
  too_little_evidence: [t("too little evidence"), ""],
  gone_wrong: [t("gone wrong"), "bad"],
};
const MOST_NAMED = 5;

/** A whole percent would show a wanted precision of 99.5% as 100%. */
export const finePercent = new Intl.NumberFormat(locale, { style: "percent", maximumFractionDigits: 2 }).format;
export const isOn = ({ precision }) => Object.keys(precision).length > 0;
export const stateBadge = ({ state }) => badge(...STATES[state]);

/** Say in `container` what has stopped by itself, and why. */
export function showStops(container, { stopped, classes }) {
  const wrong = Object.entries(classes).filter(([, { state }]) => state === "gone_wrong").map(([title]) => title);
  const named = [...wrong.slice(0, MOST_NAMED), ...(wrong.length > MOST_NAMED ? ["…"] : [])].join(", ");
  refill(container, [stopped, named], () => [
    stopped && titledNotice("warn", t("Automatic decisions have stopped."), STOPS[stopped]),
    named && titledNotice("bad", t("No longer automatic: {classes}.", { classes: name(named) }),
      t("The model was wrong too often of late. Officers decide these reports until it has proved itself again.")),
  ]);
}
