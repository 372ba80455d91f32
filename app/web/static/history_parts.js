// What the list, the dialog and the review of History have in common.
import { $, badge, element } from "./base.js";
import { moment, t, tenthPercent } from "./language.js";
import { contextBox, detailList, urgentBadge } from "./particulars.js";
import { answerList } from "./question_view.js";

/** What the person at the page may do: `label`, `ask` for a second opinion, and `settle`. */
export const may = JSON.parse($("may").textContent);

export const caseUrl = (id) => `/labels/${encodeURIComponent(id)}`;
/** A browser takes these two ids for steps in a path, however they are escaped. Only the page to print can show them. */
export const hasUrl = ({ id }) => id !== "." && id !== "..";
export const printUrl = (id) => `/case?${new URLSearchParams({ id })}`;

/** A second opinion is worth nothing from someone who has seen the first. */
export const awaitsOpinion = ({ review, original_waits }) => review === "waiting" || Boolean(original_waits);

export const parts = (...texts) => texts.filter(Boolean).map((text) => element("bdi", {}, text));
export const dated = ({ occurred_at, period }) =>
  occurred_at ? [t("Date: {date}", { date: moment(occurred_at) }), t("Period: {period}", { period })] : [];

/** The label of a case or an opinion, or with a form its answers. */
export function answersOf({ label, answers = {} }, form) {
  const listed = answerList(answers, form.questions);
  return listed.length ? element("div", { class: "answers small" }, listed) : element("bdi", { class: "badge" }, label ?? t("withdrawn"));
}

// Here and below, what has the class "sensitive" is blurred with the text.
export const noteBox = (note, { clamped = false } = {}) =>
  element("p", { class: `note reported sensitive small${clamped ? " clamped" : ""}`, dir: "auto", tabindex: clamped && 0 }, note);

export function particulars({ urgent, link, details, context }) {
  const named = [...parts(link), ...detailList(details)];
  return [
    urgent && element("p", {}, urgentBadge()),
    named.length && element("p", { class: "particulars sensitive small", tabindex: 0 }, named),
    context && contextBox(context),
  ].filter(Boolean);
}

/** A case's text is followed by these, in the list and in the review. */
export function about(found) {
  const { id, officer, decided_at, note, copy_of } = found;
  const source = parts(...dated(found), t("Decided: {date}", { date: moment(decided_at) }), officer, id, copy_of && t("Copy of {id}", { id: copy_of }));
  const noted = note && !awaitsOpinion(found) ? [noteBox(note, { clamped: true })] : [];
  return [...particulars(found), ...noted, element("p", { class: "source muted small" }, source)];
}

export function reviewBadge(found) {
  const review = awaitsOpinion(found) ? "waiting" : found.review;
  const states = {
    waiting: [t("waits for a second opinion"), ""],
    agreed: [t("second opinion agrees"), "good"],
    conflict: [t("conflict"), "warn"],
    settled: [t("conflict settled"), "good"],
  };
  return review && badge(...states[review]);
}

/** Never rounded to impossibility or to certainty. */
export const chance = (probability) => (probability < 0.001 ? `< ${tenthPercent(0.001)}` : tenthPercent(Math.min(probability, 0.999)));
