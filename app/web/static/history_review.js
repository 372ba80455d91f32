// Doubtful labels one after another, each confirmed, corrected or skipped with one key.
import { $, element, showError, titleOf } from "./base.js";
import { isDoublePress, listen } from "./desk_keys.js";
import { about, awaitsOpinion, caseUrl, chance, hasUrl } from "./history_parts.js";
import { plural, t } from "./language.js";
import { rememberBlur, veil } from "./officer.js";
import { answerList, inWords } from "./question_view.js";
import { Questions } from "./questions.js";
import { insist, save, say } from "./saving.js";

const PAGE = 25;

const questions = new Questions($("classes"), { allows, oncomplete: complete, onchange: drawButtons });
let review = null; // What `begin` was given, the `steps` that can be undone, and the ids of the `skipped` cases.
let form = null;
let question = null;
let shown = null;
let busy = false;
let begun = false; // Whether the officer has chosen a class of a list for this case.

/** `search` is the list's query. `whyEmpty(list)` explains why nothing is left, and `onleave` is called at the end. */
export function begin({ search, whyEmpty, onleave }) {
  review = { search, whyEmpty, onleave, steps: [], skipped: new Set() };
  [$("browse").hidden, $("review").hidden] = [true, false];
  say($("last"), "", "");
  return goOn();
}

/** Not while a save is under way, since the officer would never learn what became of it. */
export function leave() {
  if (!review || $("last").matches("[data-state=saving], [data-state=unconfirmed]")) return;
  const { onleave } = review;
  review = null;
  stop("");
  showError();
  [$("browse").hidden, $("review").hidden] = [false, true];
  onleave();
}

/** One action at a time. A key pressed meanwhile is dropped, never kept for a case that nobody has seen yet. */
const action = (work) => async (argument) => {
  if (busy) return;
  const own = review;
  $("review").setAttribute("aria-busy", (busy = true));
  try {
    await work(own, argument);
  } finally {
    $("review").setAttribute("aria-busy", (busy = false));
    drawButtons();
    if (review && review !== own) next(); // The officer has left meanwhile, and begun again.
  }
};

/** The list is read anew for each case, since colleagues and the search change it. */
async function advance(own) {
  const { search, skipped, whyEmpty } = own;
  shown = null;
  for (let offset = 0; ; offset += PAGE) {
    const list = await insist(`/labels?${new URLSearchParams({ ...search, offset, limit: PAGE })}`).catch((refusal) => {
      stop(t("The next case could not be fetched."));
      throw refusal;
    });
    const found = list.items.find((each) => !skipped.has(each.id) && !awaitsOpinion(each) && each.review !== "conflict" && hasUrl(each));
    if (found) return show(own, found);
    if (offset + PAGE < list.total) continue;
    const passed = plural("{count} label is left. It was skipped, or waits for a second opinion or a settlement.", "{count} labels are left. They were skipped, or wait for a second opinion or a settlement.", list.total);
    return stop(list.total ? passed : await whyEmpty(list), () => skipped.clear());
  }
}

const answersOf = (found) => (form.plain ? { [question.key]: found.label } : found.answers);

async function show(own, found) {
  form = await insist("/desk/form");
  if (review !== own) return;
  question = form.questions.find(({ key }) => key === own.search.question) ?? form.questions[0];
  [shown, begun] = [found, false];
  const [{ [question.key]: answer, ...others }, { doubt }] = [answersOf(found), found];
  const verdict = (name, value) => element("div", {}, element("dt", {}, element("bdi", {}, name)), element("dd", {}, element("bdi", {}, value)));
  $("verdicts").replaceChildren(
    verdict(form.plain ? t("Label") : titleOf(question), inWords(answer)),
    verdict(t("How likely the model finds that"), chance(doubt.probability)),
    verdict(t("The model would say"), inWords(doubt.answer)),
  );
  $("text").textContent = found.text;
  $("text").scrollTop = 0;
  const stored = answerList(others, form.questions);
  $("doubted-about").replaceChildren(...about(found), ...(stored.length ? [element("p", { class: "answers small" }, stored)] : []));
  questions.setForm(form.questions, form);
  // Highlight the stored answer, which Enter confirms. Without a form, only a suggestion is highlighted, so it goes in as one.
  questions.start({ only: [question.key], ...(form.plain ? { suggestions: { [question.key]: { answer } } } : { answers: found.answers }) });
  drawVeil($("review-blur").checked);
  [$("review-empty").hidden, $("doubted").hidden] = [true, false];
  $("review-title").focus();
}

/** Show no case, but the reason. `prepare` is called when the officer goes on. */
function stop(why, prepare = () => {}) {
  shown = null;
  $("review-why").textContent = why;
  [$("review-empty").hidden, $("doubted").hidden] = [!why, true];
  $("resume").onclick = () => {
    prepare();
    showError();
    return goOn();
  };
  $("resume").focus();
}

function drawVeil(veiled) {
  for (const node of $("doubted").querySelectorAll(".sensitive")) veil(node, veiled);
  $("read").hidden = !veiled;
}

const isChanged = () => Boolean(shown) && !form.plain && Object.hasOwn(questions.changes, question.key);

function drawButtons() {
  $("confirm-label").textContent = isChanged() ? t("Save the correction") : t("Confirm the label");
  $("confirm").disabled = $("skip").disabled = !shown;
  $("undo").disabled = !review?.steps.length;
}

function allows(control) {
  if (isDoublePress(control, busy, begun) || busy || !shown) return false;
  begun = question.kind === "many";
  return true;
}

/** Choosing the answer that the case has confirms it. */
function complete() {
  const answer = new Map(Object.entries(questions.changes)).get(question.key);
  if (answer === null) return say($("last"), "failed", t("Nothing is answered yet. Choose an answer, or skip."));
  decide(answer === shown.label && form.plain ? undefined : answer);
}

const said = (answers) => (form.plain ? { label: answers[question.key] } : { answers });
const confirmation = ({ id }, event) => [`${caseUrl(id)}/confirm`, { event, question: question.key }];

/** Store answers for a case as it was at that event. Returns the case afterwards, and the event that stored them. */
async function correct(what, id, event, answers) {
  await save($("last"), what, "/desk/correct", { id, event, ...said(answers) });
  const after = await insist(caseUrl(id));
  return [after, after.history.find((step) => step.event > event)?.event ?? event];
}

/** Without an answer, the label is confirmed as it is. A correction is confirmed too, or it might come up again. */
const decide = action(async (own, answer) => {
  const step = { found: shown, event: shown.event, corrected: answer !== undefined };
  try {
    if (step.corrected) {
      const [after, event] = await correct(t("Corrected to {label}", { label: inWords(answer) }), shown.id, shown.event, { [question.key]: answer });
      Object.assign(step, { event, after });
      // If a colleague has changed it again by now, that label is not this officer's to confirm.
      if (after.event === event) await insist(...confirmation(after, event));
      $("last").append(...sideEffects(step).map((text) => ` · ${text}`));
    } else {
      await save($("last"), t("Confirmed as {label}", { label: inWords(answersOf(shown)[question.key]) }), ...confirmation(shown, shown.event));
    }
  } catch (refusal) {
    own.steps.push(step.after ? step : { refused: true }); // An Undo meant for this must not take back the step before it.
    if (refusal.status === 409) stop(t("This case has changed meanwhile. If it is still doubtful, it comes up again."));
    throw refusal;
  }
  own.steps = [...own.steps.filter(({ refused }) => !refused), step];
  await advance(own);
});

/** The keys of the answers that a correction took with it, because their questions no longer apply. */
const dropped = ({ found, after }) => Object.keys(found.answers ?? {}).filter((key) => !Object.hasOwn(after.answers ?? {}, key));

function sideEffects(step) {
  const titles = form.questions.filter(({ key }) => dropped(step).includes(key)).map(titleOf).join(", ");
  const { copies } = step.after;
  return [titles && t("No longer applies: {questions}", { questions: titles }), copies && plural("Its {count} copy follows.", "Its {count} copies follow.", copies)].filter(Boolean);
}

const next = action(advance);

/** Fetch the next case. This counts as a press of Confirm, so that a double Enter does not confirm that case unread. */
function goOn() {
  isDoublePress("confirm", false, true);
  return next();
}

const skip = action(async (own) => {
  own.skipped.add(shown.id);
  own.steps.push({ found: shown, skipped: true });
  say($("last"), "", t("Skipped"));
  await advance(own);
});

/** The log forgets nothing, so a correction is undone by another, and the case's history shows both. */
const undo = action(async (own) => {
  const step = own.steps.pop();
  const { found, event, corrected } = step;
  if (step.refused) return say($("last"), "", t("That decision was not saved, so there is nothing to undo."));
  own.skipped.delete(found.id);
  let current = await insist(caseUrl(found.id));
  if (current.event !== (event ?? found.event)) return say($("last"), "failed", t("That case has changed since, so the step cannot be undone."));
  if (corrected) {
    const earlier = Object.fromEntries([question.key, ...dropped(step)].map((key) => [key, answersOf(found)[key]]));
    [current] = await correct(t("Corrected back to {label}", { label: inWords(earlier[question.key]) }), found.id, event, earlier);
  } else if (step.skipped) say($("last"), "", t("Undone"));
  else await save($("last"), t("Confirmation taken back"), `${caseUrl(found.id)}/confirm`, { question: question.key, confirmed: false });
  await (current.status === "labelled" ? show(own, { ...current, doubt: found.doubt }) : advance(own));
});

const CONTROLS = new Map(Object.entries({ enter: "confirm", s: "skip", u: "undo", r: "read", escape: "leave" }));

listen((key) => {
  if (!review) return false;
  if (!CONTROLS.has(key)) return Boolean(shown) && questions.press(key);
  $(CONTROLS.get(key)).click();
  return true;
});
$("confirm").onclick = () => allows("confirm") && (form.plain ? decide() : complete());
$("skip").onclick = () => shown && skip();
$("undo").onclick = undo;
$("read").onclick = () => drawVeil(false);
$("leave").onclick = leave;
rememberBlur(() => drawVeil($("review-blur").checked), $("review-blur"));
