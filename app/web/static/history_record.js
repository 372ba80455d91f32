// What has happened to one case, as its dialog tells it: decisions, notes, opinions and copies.
import { element, titleOf } from "./base.js";
import { answersOf, noteBox, parts, reviewBadge } from "./history_parts.js";
import { moment, plural, t } from "./language.js";
import { inWords } from "./question_view.js";

/** Says whether the case was an audit (a weight above 0) or an appeal (a weight of 0). Other cases have no weight. */
export function whyReviewed({ review_weight: weight, automatic_label: label }) {
  if (weight == null) return null;
  if (weight) return t("Audit: the model was sure, and an officer decided it all the same");
  return label ? t("Appeal against the automatic decision “{label}”", { label }) : t("Appeal against an automatic decision");
}

export function decisionRows({ status, history }, form) {
  if (status === "erased") return history.map((step) => row(step, t("erased")));
  return form.plain ? history.map((step) => row(step, step.label ?? t("withdrawn"))) : form.questions.flatMap((question) => rowsOf(question, history));
}

const row = ({ decided_at, officer }, answer) => element("tr", {}, parts(moment(decided_at), answer, officer ?? "–").map((cell) => element("td", {}, cell)));

/** The steps that changed one question's answer, under its title. */
function rowsOf(question, history) {
  const answerAt = (step) => {
    const answer = new Map(Object.entries(step?.answers ?? {})).get(question.key);
    return answer == null ? null : inWords([answer].flat().sort());
  };
  const whyGone = ({ kind, given = [] }) => (given.includes(question.key) ? t("taken back") : kind === "withdrawal" ? t("withdrawn") : t("dropped after another change"));
  const steps = history.filter((step, place) => answerAt(step) !== answerAt(history[place - 1]));
  const title = element("tr", {}, element("th", { colspan: 3 }, parts(titleOf(question))));
  return steps.length ? [title, ...steps.map((step) => row(step, answerAt(step) ?? whyGone(step)))] : [];
}

/** Empty for a case that has nothing but its decisions. */
export const furtherRecord = (opened, form) => [...notes(opened), ...opinions(opened, form), ...copies(opened)].filter(Boolean);

const signed = (time, officer, remark) => element("p", { class: "source muted" }, parts(moment(time), officer, remark));

function notes({ history }) {
  const item = ({ text, officer, written_at }) => element("li", {}, signed(written_at, officer), noteBox(text));
  const items = history.flatMap((step) => step.notes ?? []).map(item);
  return items.length ? [element("h3", {}, t("Notes")), element("ul", { id: "notes" }, items)] : [];
}

function opinions(opened, form) {
  const { opinions = [], review_details: review } = opened;
  if (!opinions.length && !review) return [];
  const item = (each) =>
    element("li", {}, signed(each.given_at, each.officer, each.withdrawn && t("withdrawn")), answersOf(each, form), each.note && noteBox(each.note));
  return [
    element("h3", {}, t("Opinions"), " ", reviewBadge(opened)),
    opinions.length && element("ul", { id: "opinions" }, opinions.map(item)),
    review?.settled_at && signed(review.settled_at, review.settled_by, t("conflict settled")),
    opened.review === "conflict" && element("p", { class: "muted" }, t("The case keeps its answers until an administrator settles the conflict.")),
  ];
}

function copies({ copies, copy_of: id }) {
  const told = [
    copies && plural("{count} copy was decided with this case, and follows a correction.", "{count} copies were decided with this case, and follow a correction.", copies),
    id && t("This is a copy of the case {id}. It follows that case's corrections until it is corrected itself.", { id: element("bdi", {}, id) }),
  ];
  return told.map((text) => text && element("p", { class: "notice" }, text));
}
