// How the desk draws a report and the state of the work. desk.js says when.
import { $, element, titleOf } from "./base.js";
import { moment, number, percent, plural, t } from "./language.js";
import { veil } from "./officer.js";
import { contextBox, detailList, urgentBadge } from "./particulars.js";
import { answerList, confidenceOf, inWords, warningOf } from "./question_view.js";

const MOST_SIMILAR = 3;

const answerBadge = (answer) => element("bdi", { class: "badge" }, inWords(answer));

let explained = []; // The report and the question whose explanations are drawn.

/** Whether it has suggestions, or comes without them on purpose. */
export const isAdvised = ({ blind, suggestions }) => blind || Object.keys(suggestions).length > 0;

/** The report's own fields. `drawAdvice` adds what depends on the answers and on the question in focus. */
export function drawReport(report, { keepScroll = false } = {}) {
  $("report").hidden = !report;
  $("report").dataset.id = report?.id ?? "";
  $("skip").disabled = $("save").disabled = !report;
  if (!keepScroll) $("text").scrollTop = 0;
  if (!report) return drawAdvice(null);
  $("empty").hidden = true;
  const link = report.link ? [element("bdi", { class: "sensitive" }, report.link)] : [];
  const { received_at: received, occurred_at: written } = report;
  const dates = written && written !== received ? [t("Date: {date}", { date: moment(written) }), t("Received: {date}", { date: moment(received) })] : [moment(received)];
  $("source").replaceChildren(...(report.urgent ? [urgentBadge()] : []), ...[...dates, report.id].map((each) => element("bdi", {}, each)), ...link);
  $("details").replaceChildren(...detailList(report.details));
  $("details").hidden = !report.details;
  $("context").hidden = !report.context;
  if (!keepScroll) $("context").replaceChildren(report.context ? contextBox(report.context) : "");
}

export function drawForm({ plain }) {
  document.querySelector(".desk").classList.toggle("with-form", !plain);
  $("next").hidden = $("save").hidden = $("form-keys").hidden = plain;
  $("accept-label").textContent = plain ? t("Accept the suggestion") : t("Accept all suggestions");
}

export function drawAdvice(report, form, questions, isReview = false) {
  $("accept").disabled = !(report && questions.canAccept);
  $("next").disabled = !(report && questions.hasLaterOpen); // Not hidden, or a second tap would land on "Save".
  const question = report && form.questions.find(({ key }) => key === questions.focused);
  if (report) drawSuggestions(report, form, questions, isReview);
  if (report) drawStored(report, form);
  // Drawing them again would cover the similar cases that the officer has uncovered.
  if (explained[0] === report && explained[1] === question?.key) return;
  explained = [report, question?.key];
  drawExplanations(report, question, form?.plain);
}

function drawExplanations(report, question, plain) {
  const { words = [], label } = report?.suggestions[question?.id] ?? {};
  const answering = (cases = []) =>
    cases
      .map((each) => ({ ...each, answer: plain ? each.label : new Map(Object.entries(each.answers)).get(question?.key) }))
      .filter(({ answer }) => answer != null);
  $("text").replaceChildren(...(report ? marked(report.text, words) : []));
  for (const caption of document.querySelectorAll(".explains")) caption.textContent = question && !plain ? titleOf(question) : "";
  drawWords(words, plain ? null : label);
  drawSimilar(answering(report?.precedents?.similar).slice(0, MOST_SIMILAR));
  drawBefore(report?.decided_before, answering(report?.precedents?.same_text), plain);
}

export function drawEmpty(title, hint, resumable) {
  drawReport(null);
  $("empty").hidden = false;
  $("empty-title").textContent = title;
  $("empty-hint").textContent = hint;
  $("resume").hidden = !resumable;
}

export function drawBusy(busy) {
  $("work").setAttribute("aria-busy", busy);
}

/** Blur or show the report and the similar cases. Each has its own button to uncover it. */
export function drawBlur(blurred) {
  drawVeil(blurred);
  for (const item of $("similar").children) veilCase(item, blurred);
}

function veilCase(item, veiled) {
  veil(item.querySelector(".reported"), veiled);
  item.querySelector("button").hidden = !veiled;
}

/** Blur or show the report's text, its particulars, its words and its copies. */
export function drawVeil(veiled) {
  for (const node of document.querySelectorAll(".sensitive")) veil(node, veiled);
  $("read").hidden = !veiled;
}

export function drawOverview({ waiting, more_waiting, reviews, ranked, pending, update_every, paused, model_version }, question, isReview) {
  $("waiting-label").textContent = isReview ? t("Second opinions") : question ? t("Cases without this answer") : t("In the inbox");
  $("reviews").hidden = isReview || !reviews;
  $("to-reviews").textContent = plural("{count} case awaits your second opinion", "{count} cases await your second opinion", reviews);
  $("waiting").textContent = number(waiting) + (more_waiting ? "+" : "");
  $("version").textContent = number(model_version);
  Object.assign($("progress"), { max: update_every, value: pending });
  const count = update_every - pending;
  const until = count > 0
    ? plural("{count} label until the next update", "{count} labels until the next update", count)
    : plural("{count} label waits to be learned", "{count} labels wait to be learned", pending);
  $("until-update").textContent = paused ? t("Learning is paused") : until;
  $("unranked").hidden = ["oldest", "applying"].includes($("order").value) || ranked >= waiting;
  $("unranked").textContent = t("Not yet scored, and so last in this order: {count}", { count: waiting - ranked });
}

/** All that accepting would store, so also the answers to follow-up questions that are not on the page yet. */
function drawSuggestions({ suggestions, blind, appealed }, form, { proposed, canAccept }, isReview) {
  const suggested = form.questions.filter(({ id, key }) => suggestions[id] && proposed.includes(key));
  const unlearned = form.plain ? t("The model has learned nothing yet.") : t("The model has not learned this yet.");
  const reason = blind ? t("Some reports come without one, to measure how much suggestions sway decisions.") : unlearned;
  const [title, why] =
    (isReview && [t("Second opinion"), t("Another officer has decided this. Neither their answer nor a suggestion is shown.")]) ||
    (appealed && [t("Appeal"), t("This is an appeal against an automatic decision. The model's answer is not shown, so that you decide afresh.")]) ||
    [t("No suggestion"), canAccept ? t("You have answered differently.") : reason];
  const answer = ({ id }) => element("strong", {}, element("bdi", {}, inWords(suggestions[id].answer)));
  const parts = (question) =>
    form.plain
      ? [answer(question), element("span", { class: "row end" }, confidenceOf(suggestions[question.id]))]
      : [element("span", { class: "pair" }, element("bdi", { class: "small" }, titleOf(question)), " ", answer(question), "\u00a0", warningOf(suggestions[question.id]))];
  $("suggestion").classList.toggle("none", !suggested.length);
  const nodes = suggested.length
    ? [element("span", { class: "small" }, t("Suggestion")), ...suggested.flatMap(parts)]
    : [element("strong", {}, title), element("span", { class: "small" }, why)];
  // A screen reader would read it out again after each key.
  if (nodes.map((node) => node.textContent).join("") !== $("suggestion").textContent) $("suggestion").replaceChildren(...nodes);
}

/** The answers that an earlier case has. */
function drawStored({ answers }, form) {
  $("stored").replaceChildren(...answerList(answers, form.questions));
  $("stored").hidden = !$("stored").children.length;
}

/** Cases are counted by their first answer, so with a form the count would mislead. */
function drawBefore(decidedBefore, cases, plain) {
  const labels = cases.map(({ answer, cases, decided_at }) =>
    element("span", {}, " ", answerBadge(answer), plain && ` ${number(cases)}×,`, ` ${moment(decided_at)}`),
  );
  $("before").hidden = !decidedBefore;
  $("before").replaceChildren(t("The same text was decided before."), ...labels);
}

/** `label` is the class that they are about, where the suggestion alone does not say so. */
function drawWords(words, label) {
  const line = (title, kind) => {
    const own = words.filter((word) => side(word) === kind).map(({ word }) => element("mark", { class: kind, dir: "auto" }, word));
    return own.length ? [element("span", { class: "muted small" }, title), element("span", { class: "marks" }, own)] : [];
  };
  $("words-card").hidden = !words.length;
  $("words").replaceChildren(...line(label ? t("For {label}", { label }) : t("For"), "for"), ...line(t("Against"), "against"));
}

function drawSimilar(cases) {
  const item = ({ text, answer, similarity }) =>
    element(
      "li",
      {},
      element("div", { class: "row" }, answerBadge(answer), element("span", { class: "muted end" }, t("{share} alike", { share: percent(similarity) }))),
      element("p", { class: "reported clamped", dir: "auto", tabindex: 0 }, text),
      element("button", { class: "quiet", onclick: ({ target }) => veilCase(target.closest("li"), false) }, t("Read this case")),
    );
  $("similar-card").hidden = !cases.length;
  $("similar").replaceChildren(...cases.map(item));
  for (const each of $("similar").children) veilCase(each, $("blur").checked);
}

const side = (word) => (word.weight > 0 ? "for" : "against");

/** The text as nodes, with the words marked. Spans count code points, as Python does. */
function marked(text, words) {
  const points = [...text];
  const spans = words.flatMap((word) => word.spans.map((span) => [...span, side(word)])).sort((a, b) => a[0] - b[0]);
  const nodes = [];
  let done = 0;
  for (const [start, end, kind] of spans) {
    nodes.push(points.slice(done, start).join(""), element("mark", { class: kind }, points.slice(start, end).join("")));
    done = end;
  }
  return [...nodes, points.slice(done).join("")];
}
