// What the desk works through, and in which order: the inbox, the cases that lack one answer, or the second opinions.
import { $, optionsOf, titleOf } from "./base.js";
import { t } from "./language.js";

const MOST_SKIPPED = 1000;
export const REVIEWS = "reviews";

const skipped = new Map(); // By pile.
const named = (text) => (text === REVIEWS ? text : Number(text) || undefined);
let chosen = named(sessionStorage.getItem("pile")); // REVIEWS, a question's id, or none for the inbox.
let order = firstOrder(); // Such as "oldest", or "likely:spam" for an order by one class.
let asked = [];
let isPlain = true;
let hasReviews = false;

function firstOrder() {
  return chosen ? "applying" : (localStorage.getItem("order") ?? "oldest");
}

export const current = () => chosen;

/** The fields by which a request names a pile. */
export const fieldsOf = (pile) => (pile === REVIEWS ? { reviews: true } : { question: pile });
export const fields = () => fieldsOf(chosen);

/** For a pile of earlier cases, the question whose answer they lack. */
export const question = () => asked.find(({ id }) => id === chosen);

const passedOver = () => skipped.get(chosen) ?? [];

/** The fields by which POST /desk/next chooses a report. */
export function fieldsForNext() {
  const [name, ...label] = order.split(":");
  return { ...fields(), order: name, label: label.join(":"), skipped: passedOver() };
}

export function skip(number) {
  skipped.set(chosen, [...passedOver(), number].slice(-MOST_SKIPPED));
}

/** Offer a skipped report again or, without a number, all that were skipped in this pile. */
export function unskip(number) {
  skipped.set(chosen, passedOver().filter((each) => number && each !== number));
}

/** Switch to a pile. False if it is that of a question which is no longer asked. */
export function choose(id) {
  if (id && id !== REVIEWS && !asked.some((each) => each.id === id)) return false;
  if (id !== chosen) {
    chosen = id;
    order = firstOrder();
    sessionStorage.setItem("pile", id ?? "");
    draw();
  }
  return true;
}

/** Take up a new form. False if the chosen question has left it, so that the inbox takes its place. */
export function follow({ questions, plain }) {
  asked = questions.filter(({ retired }) => !retired);
  isPlain = plain;
  const stays = !chosen || chosen === REVIEWS || Boolean(question() && !plain);
  if (!stays) choose(undefined);
  draw();
  return stays;
}

/** The second opinions are offered only while some wait. */
export function offerReviews(count) {
  if (hasReviews === count > 0) return;
  hasReviews = count > 0;
  draw();
}

/** During an action, a change of pile is put back, since the report on the screen belongs to the pile as it was. */
export function listen({ isBusy, onchange }) {
  const change = (pile) => {
    if (isBusy()) return draw();
    choose(pile);
    document.activeElement.blur(); // Or the list would keep the desk's keys for itself.
    onchange();
  };
  $("pile").onchange = () => change(named($("pile").value));
  $("to-reviews").onclick = () => change(REVIEWS);
  $("order").onchange = () => {
    order = $("order").value;
    if (!chosen) localStorage.setItem("order", order);
    onchange();
  };
}

/** A title, a hint, and whether there is anything to go on with. */
export function whyNothingIsLeft(waiting) {
  if (waiting && passedOver().length) return [t("Nothing new is left for you"), t("Go on to see the reports that you skipped."), true];
  if (waiting) return [t("Nothing new is left for you"), t("Other officers are working on the remaining reports."), false];
  if (chosen === REVIEWS) return [t("No case awaits your opinion"), t("Choose the inbox under Work on."), false];
  if (chosen) return [t("No case lacks this answer"), t("Every earlier case to which the question applies has an answer to it."), false];
  return [t("The inbox is empty"), t("New reports appear here by themselves. To paste or upload some, choose Add reports."), false];
}

function draw() {
  const piles = isPlain ? [] : asked.map((each) => [each.id, t("Earlier cases: {question}", { question: titleOf(each) })]);
  if (hasReviews || chosen === REVIEWS) piles.unshift([REVIEWS, t("Second opinions")]);
  $("pile-choice").hidden = !piles.length;
  $("order-choice").hidden = chosen === REVIEWS;
  $("pile").replaceChildren(...optionsOf([["", t("Inbox")], ...piles], chosen));
  const classes = (question() ?? asked[0]).classes.filter(({ name, offered }) => offered || order === `likely:${name}`);
  const likely = classes.map(({ name: label }) => [`likely:${label}`, t("Most likely {label}", { label })]);
  const applying = question()?.kind === "many" ? t("Likeliest to apply first") : t("Newest first");
  const first = chosen ? ["applying", applying] : ["oldest", t("Oldest first")];
  $("order").replaceChildren(...optionsOf([first, ["uncertain", t("Most uncertain first")], ...likely], order));
  order = $("order").value;
}
