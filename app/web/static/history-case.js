// One case of the history, in a dialog: what it was answered and when, and its correction.
import { $, api, element } from "./base.js";
import { moment, t } from "./language.js";
import { inWords, titleOf } from "./question-view.js";
import { Questions } from "./questions.js";
import { report, save } from "./saving.js";

const questions = new Questions($("answers"), { keys: false, allows: () => !saving });
let form = null;
let opened = null;
let saving = false;

export const parts = (...texts) => texts.filter(Boolean).map((text) => element("bdi", {}, text));
export const dated = ({ occurred_at, period }) =>
  occurred_at ? [t("Date: {date}", { date: moment(occurred_at) }), t("Period: {period}", { period })] : [];

/** Only a case that the model was sure of has a weight. */
function whyReviewed({ review_weight: weight, automatic_label: label }) {
  if (weight == null) return null;
  if (weight) return t("Audit: the model was sure, and an officer decided it all the same");
  return label ? t("Appeal against the automatic decision “{label}”", { label }) : t("Appeal against an automatic decision");
}

export async function open(id) {
  await show(id);
  report($("saving"), "", "");
  $("corrected").hidden = true;
  $("case").showModal();
}

async function show(id, options) {
  [opened, form] = await Promise.all([api(`/labels/${encodeURIComponent(id)}`, options), api("/desk/form", options)]);
  const erased = opened.status === "erased";
  $("case").classList.toggle("with-form", !form.plain);
  $("case-id").textContent = opened.id;
  $("case-text").textContent = erased ? t("This case was erased.") : opened.text;
  $("case-dates").replaceChildren(...parts(...dated(opened), whyReviewed(opened), opened.legal_hold && t("Legal hold")));
  $("decision-label").textContent = form.plain ? t("Label") : t("Answer");
  $("decisions").replaceChildren(...(form.plain || erased ? opened.history.map((step) => row(step, step.label ?? (erased ? t("erased") : t("withdrawn")))) : form.questions.flatMap(rowsOf)));
  if (form.plain) {
    const { items } = await api("/classes", options);
    $("new-label").replaceChildren(...items.map(({ name }) => element("option", { value: name }, name)));
    $("new-label").value = opened.label;
  } else {
    questions.setForm(form.questions);
    questions.start({ answers: opened.answers });
  }
  $("answers").hidden = form.plain || erased;
  $("label-choice").hidden = !form.plain || erased;
  $("new-label").required = form.plain;
  $("correct").hidden = erased;
}

const row = ({ decided_at, officer }, answer) => element("tr", {}, parts(moment(decided_at), answer, officer ?? "–").map((cell) => element("td", {}, cell)));

/** The steps that changed one question's answer, under its title. */
function rowsOf(question) {
  const answerAt = (step) => {
    const answer = new Map(Object.entries(step?.answers ?? {})).get(question.key);
    return answer == null ? null : inWords([answer].flat().sort());
  };
  const whyGone = ({ kind, given = [] }) => (given.includes(question.key) ? t("taken back") : kind === "withdrawal" ? t("withdrawn") : t("dropped after another change"));
  const steps = opened.history.filter((step, place) => answerAt(step) !== answerAt(opened.history[place - 1]));
  const title = element("tr", {}, element("th", { colspan: 3 }, parts(titleOf(question))));
  return steps.length ? [title, ...steps.map((step) => row(step, answerAt(step) ?? whyGone(step)))] : [];
}

/** What to send, in words and as fields, and what to say afterwards. Falsy if nothing is changed, and null if the officer draws back. */
function correction() {
  const [{ id }, label, answers] = [opened, $("new-label").value, questions.changes];
  if (form.plain) return label !== opened.label && [label, { label }, t("Corrected {id} to {label}. The model learns it with the next update.", { id, label })];
  const what = Object.values(answers).map((answer) => (answer === null ? t("taken back") : inWords(answer))).join(" · ");
  const withdraws = what && !Object.keys(questions.answers).length;
  if (withdraws && !confirm(t("This leaves the case without any answer, and so withdraws it. Go on?"))) return null;
  return what && [what, { answers }, withdraws ? t("Withdrew {id}.", { id }) : t("Corrected {id}. The model learns it with the next update.", { id })];
}

async function correct(what, fields, outcome) {
  const { id, event } = opened;
  await save($("saving"), what, "/desk/correct", { id, event, ...fields }).catch(async (refusal) => {
    if (refusal.status === 409) await show(id, { quiet: true }); // So that the officer sees what has changed.
    throw refusal;
  });
  $("corrected").textContent = outcome;
  $("corrected").hidden = false;
}

/** The dialog stays open and takes no other choice until its correction is answered. */
function lock(locked) {
  saving = $("new-label").disabled = $("close").disabled = locked;
}

/** `done` is called after each correction. */
export function offerCorrections(done) {
  $("correction").onsubmit = async (event) => {
    event.preventDefault();
    const change = saving ? null : correction();
    if (change === null) return;
    if (change) {
      lock(true);
      await correct(...change).finally(() => lock(false));
    }
    $("case").close();
    if (change) await done();
  };
  $("case").onclose = () => saving && $("case").showModal();
  $("close").onclick = () => $("case").close();
}
