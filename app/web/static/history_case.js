// One case of the history, in a dialog, and what an officer can do about it. history_record.js tells its past.
// After each change, the dialog sends the event "casechanged".
import { $, api, element } from "./base.js";
import { awaitsOpinion, caseUrl, dated, may, particulars, parts, printUrl } from "./history_parts.js";
import { decisionRows, furtherRecord, whyReviewed } from "./history_record.js";
import { plural, t } from "./language.js";
import { inWords } from "./question_view.js";
import { Questions } from "./questions.js";
import { save, say } from "./saving.js";

const questions = new Questions($("answers"), { keys: false, allows: () => !saving, onchange: () => drawButton() });
let form = null;
let opened = null;
let saving = false;
let revealed = false; // Whether the officer has seen how the case was decided.

export async function open(id) {
  [revealed, $("note").value] = [false, ""];
  await show(id);
  say($("saving"), "", "");
  $("corrected").hidden = true;
  $("case").showModal();
  $("case").scrollTop = 0; // The focus may have gone to a control far below the text.
}

async function show(id, options) {
  [opened, form] = await Promise.all([api(caseUrl(id), options), api("/desk/form", options)]);
  if (form.plain) {
    const { items } = await api("/classes", options);
    const names = new Set([...items, ...form.questions[0].classes.filter(({ name }) => isOpined(name))].map(({ name }) => name));
    $("new-label").replaceChildren(...[...names].map((name) => element("option", { value: name }, name)));
    $("new-label").value = opened.label;
  } else {
    for (const { key, classes } of form.questions) for (const each of classes) each.offered ||= isOpined(each.name, key);
    questions.setForm(form.questions);
    questions.start({ answers: opened.answers });
  }
  revealed ||= !awaitsOpinion(opened);
  draw();
}

/** A class that only an opinion names has no case yet, and is offered all the same. */
const isOpined = (name, key) => (opened.opinions ?? []).some(({ label, answers }) => [key ? answers[key] : label].flat().includes(name));

function draw() {
  const erased = opened.status === "erased";
  $("case").classList.toggle("with-form", !form.plain);
  $("case").classList.toggle("conflict", opened.review === "conflict");
  $("case-id").textContent = opened.id;
  $("case-text").textContent = erased ? t("This case was erased.") : opened.text;
  $("case-particulars").replaceChildren(...particulars(opened));
  $("case-dates").replaceChildren(...parts(...dated(opened), revealed && whyReviewed(opened), opened.legal_hold && t("Legal hold")));
  $("unspoiled").hidden = revealed;
  $("decided").hidden = !revealed;
  $("decision-label").textContent = form.plain ? t("Label") : t("Answer");
  $("decisions").replaceChildren(...decisionRows(opened, form));
  $("case-record").replaceChildren(...furtherRecord(opened, form));
  $("printable").href = printUrl(opened.id);
  drawControls(may.label && revealed && !erased);
}

function drawControls(editable) {
  const [labelled, settles] = [opened.status === "labelled", editable && may.settle && opened.review === "conflict"];
  $("answers").hidden = !editable || form.plain;
  $("label-choice").hidden = !editable || !form.plain;
  $("label-caption").textContent = settles ? t("The right label") : t("Correct the label to");
  $("new-label").required = form.plain;
  $("note-field").hidden = !editable || !$("note").value;
  $("add-note").hidden = !editable || !labelled || !$("note-field").hidden;
  $("ask").hidden = !editable || !labelled || !may.ask || ["waiting", "conflict"].includes(opened.review);
  $("settle").hidden = !settles;
  $("correct").hidden = !editable;
  $("correct").classList.toggle("primary", !settles);
  drawButton();
}

const typedNote = () => $("note").value.trim();

/** What the controls would change, as fields of a request, or null. */
function changes() {
  const [label, answers] = [$("new-label").value, questions.changes];
  if (form.plain) return label === (opened.label ?? "") ? null : { label };
  return Object.keys(answers).length ? { answers } : null;
}

/** A note and a settlement need answers to go with, so they repeat those that the case has. */
const said = () => changes() ?? (form.plain ? { label: opened.label } : { answers: opened.answers });

const spelled = ({ label, answers }) => label ?? Object.values(answers).map((answer) => (answer === null ? t("taken back") : inWords(answer))).join(" · ");

function drawButton() {
  $("correct").textContent = typedNote() && !changes() ? t("Save the note") : t("Correct");
}

function withCopies(outcome) {
  const copies = changes() && opened.copies;
  return copies ? `${outcome} ${plural("Its {count} copy follows.", "Its {count} copies follow.", copies)}` : outcome;
}

/** Send a request, and then close the dialog and say `outcome`. Until the answer comes, it takes no other choice. */
async function carryOut(what, path, body, outcome) {
  lock(true);
  try {
    await save($("saving"), what, path, body);
  } catch (refusal) {
    if (refusal.status === 409) await show(opened.id, { quiet: true }); // So that the officer sees what has changed.
    throw refusal;
  } finally {
    lock(false);
  }
  $("corrected").textContent = outcome;
  $("corrected").hidden = false;
  $("case").close();
  $("case").dispatchEvent(new Event("casechanged"));
}

function lock(locked) {
  saving = $("new-label").disabled = $("note").disabled = $("close").disabled = locked;
}

function correct() {
  const [{ id, event }, changed, note] = [opened, changes(), typedNote()];
  const send = (what, outcome) => carryOut(what, "/desk/correct", { id, event, note, ...said() }, withCopies(outcome));
  if (!changed) return note ? send(t("Note"), t("Added a note to {id}.", { id })) : $("case").close();
  if (form.plain) return send(changed.label, t("Corrected {id} to {label}. The model learns it with the next update.", { id, ...changed }));
  if (Object.keys(questions.answers).length) return send(spelled(changed), t("Corrected {id}. The model learns it with the next update.", { id }));
  if (confirm(t("This leaves the case without any answer, and so withdraws it. Go on?"))) return send(spelled(changed), t("Withdrew {id}.", { id }));
}

function settle() {
  const { id, event } = opened;
  return carryOut(spelled(said()), `${caseUrl(id)}/settle`, { event, note: typedNote(), ...said() }, withCopies(t("Settled the conflict on {id}.", { id })));
}

function ask() {
  if (changes() || typedNote()) return say($("saving"), "failed", t("Save your changes first, or they would be lost."));
  const { id } = opened;
  return carryOut(t("Ask for a second opinion"), `${caseUrl(id)}/review`, {}, t("{id} now waits for a second opinion.", { id }));
}

$("correction").onsubmit = (event) => {
  event.preventDefault();
  if (!saving) return event.submitter === $("settle") ? settle() : correct();
};
$("ask").onclick = () => saving || ask();
$("add-note").onclick = () => {
  [$("add-note").hidden, $("note-field").hidden] = [true, false];
  $("note").focus();
};
$("reveal").onclick = () => {
  revealed = true;
  draw();
  $("case-text").focus();
};
$("note").oninput = $("new-label").onchange = drawButton;
$("case").onclose = () => saving && $("case").showModal();
$("close").onclick = () => $("case").close();
