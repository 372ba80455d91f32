// The admin page's part for the form: its editor, with a preview of the desk. Nothing is stored until it is saved.
import { acting, ask, call } from "./asking.js";
import { $, Refused, api, element } from "./base.js";
import { Draft, headingOf } from "./form_draft.js";
import { QuestionFields, idOf } from "./form_fields.js";
import { plural, t } from "./language.js";
import { Questions } from "./questions.js";
import { forQuestion, name, refill, titleNode } from "./status.js";

const preview = new Questions($("preview"));
let draft; // Null while the editor is closed.
let fields = [];

const json = JSON.stringify;
const formOf = (stored) => json(new Draft(stored).form);
const isChanged = () => Boolean(draft) && json(draft.form) !== formOf(draft.stored);

/** `questions` are those of /metrics. */
export function showForm(questions) {
  $("form-state").textContent = questions.length
    ? plural("The form has {count} question.", "The form has {count} questions.", questions.length)
    : t("There is no form, so officers choose one class for each text.");
  $("edit-form").textContent = questions.length ? t("Edit the form") : t("Set up a form");
}

async function readStored() {
  const [{ questions }, metrics] = await Promise.all([call("/form"), call("/metrics")]);
  return Promise.all(questions.map(async (question) => ({
    ...question,
    answers: metrics.questions.find(({ key }) => key === question.key)?.answers ?? metrics.labels.total,
    known: (await call(forQuestion("/classes", question.key))).items,
  })));
}

/** Show another draft, or with none close the editor. The questions that were unfolded stay so. */
function edit(next, focus) {
  const unfolded = draft?.questions.filter(({ isOpen }) => isOpen).map(({ key }) => key.trim()) ?? [];
  draft = next;
  for (const question of draft?.questions ?? []) question.isOpen = draft.questions.length === 1 || unfolded.includes(question.key);
  $("form").classList.toggle("editing", Boolean(draft));
  $("form-closed").hidden = Boolean(draft);
  $("form-editor").hidden = $("form-preview").hidden = !draft;
  if (draft) rebuild(focus);
}

function rebuild(focus) {
  fields = draft.questions.map((question) => new QuestionFields(draft, question, { edited, rebuild, remove: removing(question) }));
  $("form-questions").replaceChildren(...draft.missing.map(missing), ...fields.map(({ node }) => node));
  edited();
  const control = focus && $(focus);
  // A button that has moved its row to the end of the list is disabled, and cannot keep the focus.
  (control?.disabled ? control.parentNode.querySelector(":enabled") : control)?.focus();
}

function edited() {
  for (const each of fields) each.update();
  const [first, ...others] = draft.form.questions;
  preview.setForm(draft.preview, { plain: !others.length && json(first) === json({ key: "label", kind: "one" }) });
  const changed = isChanged();
  refill($("unsaved"), changed, () => changed && t("Not saved yet."));
  if (changed) $("form").querySelector(".outcome .good")?.remove();
  $("form").querySelector(".outcome .bad")?.remove();
  $("form").querySelector(".refused")?.classList.remove("refused");
}

function missing(question) {
  const putBack = () => {
    const added = draft.add(question, question === draft.stored[0] ? 0 : undefined);
    rebuild(idOf(added, "summary"));
  };
  return element("div", { class: "notice warn row" },
    element("span", {}, t("“{question}” has answers, but is not in this form. Put it back, or let one of the questions below take over its answers.", { question: titleNode(question) })),
    element("button", { onclick: putBack }, t("Put it back")));
}

const removing = (question) => acting(async () => {
  const freed = draft.dependents(question).map(headingOf);
  await ask(t("Remove the question?"), [
    name(headingOf(question)),
    freed.length && t("These then no longer depend on it: {questions}", { questions: name(freed.join(" · ")) }),
  ], t("Remove"));
  draft.remove(question);
  rebuild("add-question");
});

async function askToDiscard() {
  if (isChanged()) await ask(t("Discard your changes to the form?"), [t("They are not saved yet.")], t("Discard"));
}

/** Unfold and mark the question that a refusal is about. */
function pointAt({ field = "", key }) {
  const place = field.match(/^questions\.(\d+)/)?.[1] ?? draft.questions.findLastIndex((each) => each.key.trim() === key);
  if (fields[place]) Object.assign(fields[place].node, { open: true, className: "refused" });
}

$("edit-form").onclick = acting(async () => {
  const opened = new Draft(await readStored());
  edit(opened, idOf(opened.questions[0], "summary"));
});

$("add-question").onclick = () => {
  const added = Object.assign(draft.add(), { isOpen: true });
  rebuild(idOf(added, "title"));
};

$("save-form").onclick = acting(async () => {
  draft.dropBlankClasses();
  rebuild();
  $("form-questions").inert = true; // Anything typed during the save would be lost when the saved form is drawn.
  try {
    if (![formOf(draft.stored), json(draft.form)].includes(formOf((await call("/form")).questions))) {
      await ask(t("Replace the newer form?"), [t("The form has changed since you began to edit it. Saving replaces those changes with yours.")], t("Replace"));
    }
    await call("/form", { method: "PUT", body: draft.form });
    edit(new Draft(await readStored()));
  } catch (refusal) {
    if (refusal instanceof Refused) pointAt(refusal.values);
    throw refusal;
  } finally {
    $("form-questions").inert = false;
  }
  return t("Saved the form.");
});

$("close-form").onclick = acting(async () => {
  await askToDiscard();
  edit(null);
  $("edit-form").focus();
});

$("load-form").onclick = () => $("form-file").click();

$("form-file").onchange = acting(async () => {
  const [file] = $("form-file").files;
  $("form-file").value = ""; // Or choosing the same file again, once it is mended, would be no change.
  const body = new FormData();
  body.append("file", file);
  const { questions } = await api("/admin/form-file", { body, quiet: true });
  await askToDiscard();
  edit(new Draft(draft.stored, questions));
  return t("Loaded {file}. Look it over, and then save it.", { file: file.name });
});

$("download-form").onclick = () => {
  const href = URL.createObjectURL(new Blob([`${json(draft.form, null, 2)}\n`], { type: "application/json" }));
  element("a", { href, download: "form.json" }).click();
  URL.revokeObjectURL(href);
};

$("preview").onkeydown = (event) => {
  const isTheControls = event.target.matches("input") || (event.key === "Enter" && event.target.matches("button"));
  if (!(isTheControls || event.ctrlKey || event.metaKey || event.altKey) && preview.press(event.key.toLowerCase())) event.preventDefault();
};

// Another part of the page may have renamed or merged a class.
addEventListener("acted", async () => {
  const shown = draft;
  if (!shown || isChanged()) return;
  const stored = await readStored();
  const namesIn = (all) => json(all.map(({ known }) => known.map((each) => each.name)));
  if (draft === shown && !isChanged() && namesIn(stored) !== namesIn(shown.stored)) edit(new Draft(stored));
});

addEventListener("beforeunload", (event) => isChanged() && event.preventDefault());
