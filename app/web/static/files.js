// Import with a preview of the columns, and the list of earlier imports.
import { $, api, badge, element, optionsOf, sleep } from "./base.js";
import { AnswerColumns } from "./files_answers.js";
import "./files_predict.js";
import { fieldsOf, listed, showOutcome, unfoldRemedies } from "./file_form.js";
import { moment, number, t } from "./language.js";

const form = $("import");
const columnLists = [...form.querySelectorAll("[data-column]")];
const REQUIRED = ["text_column", "label_column"];
const TYPING_PAUSE_MILLISECONDS = 600;

const picked = new Map(); // The columns that the user chose, which hold for another sheet and for a mended file.
const answers = $("questions") && new AnswerColumns(() => (previewed = preview()));
let fileName = "";
let latestPreview = 0;
let previewed = Promise.resolve();
let importing = false;

function say(kind, text, notes = []) {
  showOutcome($("outcome"), kind, text, notes);
  if (kind || importing) $("outcome").scrollIntoView({ block: "nearest" });
}

function refuse(refusal, ending = "") {
  unfoldRemedies(form, refusal.message);
  say("bad", `${refusal.message}\n${ending}`.trim());
}

function setImporting(busy) {
  importing = busy;
  for (const button of form.querySelectorAll("button")) button.disabled = busy;
}

async function fields() {
  const body = await fieldsOf(form);
  body.delete("map");
  body.delete("answer");
  for (const line of $("map").value.split("\n")) if (line.trim()) body.append("map", line);
  return body;
}

function drawPreview(found) {
  const cell = (text) => element("td", {}, element("p", { class: "reported clamped", dir: "auto" }, text));
  $("columns").replaceChildren(...found.columns.map((name) => element("th", {}, name)));
  $("sample").replaceChildren(...found.rows.map((row) => element("tr", {}, row.map(cell))));
  $("file-notes").replaceChildren(...listed(found.notes));
  for (const list of columnLists) {
    const isVoted = list.name === "label_column" && found.opinion_columns.length;
    const choices = [REQUIRED.includes(list.name) ? ["", isVoted ? t("Most frequent answer") : t("Choose")] : ["none", t("None")]];
    choices.push(...found.columns.map((column) => [column, column]));
    const own = picked.get(list.name);
    // A column that had only a number gets a name once the first row is taken for a header.
    const kept = choices.some(([value]) => value === own) ? own : found.columns[own - 1];
    list.replaceChildren(...optionsOf(choices, kept || found[list.name]));
  }
  const sheets = found.sheets.map((sheet) => [sheet, sheet]);
  $("sheet").replaceChildren(...optionsOf([["", t("automatic")], ...sheets], $("sheet").value));
  $("sheet-field").hidden = sheets.length < 2;
  answers?.draw(found);
  $("preview").hidden = false;
}

/** Only the latest request is drawn. During an import, it leaves the import's message in place. */
async function preview(pause = 0) {
  const request = ++latestPreview;
  await sleep(pause);
  if (request !== latestPreview) return;
  $("preview").hidden ||= !$("file").files.length;
  if (!$("file").files.length) return;
  if (!importing) say("", t("Reading the file…"));
  try {
    const body = await fields();
    for (const list of columnLists) body.delete(list.name);
    for (const pair of answers?.picked() ?? []) body.append("answer", pair);
    const found = await api("/import/preview", { body, quiet: true });
    if (request !== latestPreview) return;
    drawPreview(found);
    $("outcome").hidden = !importing;
  } catch (refusal) {
    if (request !== latestPreview) return;
    if (["no_sheets", "no_such_sheet"].includes(refusal.code) && $("sheet").value) {
      $("sheet").replaceChildren();
      return preview();
    }
    // A sheet that is empty must leave the list of sheets in reach.
    for (const part of [$("columns"), $("sample"), $("file-notes"), ...columnLists]) part.replaceChildren();
    answers?.clear();
    $("preview").hidden = !$("sheet").value;
    if (!importing) refuse(refusal);
  }
}

function summary(result, dryRun) {
  return [
    dryRun ? t("The file can be imported. Nothing was stored yet.") : t("The import is done."),
    t("Rows: {rows}. New: {queued}. Corrected: {corrected}. Already known: {known}. Erased earlier: {erased}.", result),
    result.opinions && t("Opinions: {opinions}. Conflicts: {conflicts}.", result),
    result.dates_mended && t("Dates mended: {dates_mended}.", result),
    result.new_classes.length && t("New classes: {names}", { names: result.new_classes.join(", ") }),
  ]
    .filter(Boolean)
    .join("\n");
}

async function listImports() {
  const { items } = await api("/imports");
  const hasOpinions = items.some(({ opinions }) => opinions);
  const row = ({ id, file, created_at, labels, opinions, withdrawn }) =>
    element(
      "tr",
      {},
      element("td", {}, String(id)),
      element("td", {}, element("bdi", {}, file), " ", withdrawn && badge(t("withdrawn"), "warn")),
      element("td", {}, moment(created_at)),
      element("td", { class: "number" }, number(labels)),
      hasOpinions && element("td", { class: "number" }, number(opinions)),
    );
  $("opinions-title").hidden = !hasOpinions;
  $("imports-card").hidden = !items.length;
  $("imports").replaceChildren(...items.map(row));
}

function fileChosen() {
  const name = $("file").files[0]?.name ?? fileName;
  if (name !== fileName) {
    // Another file may share the names of columns, but their numbers, or having none, say nothing about it.
    for (const [list, column] of picked) if (/^(\d*|none)$/.test(column)) picked.delete(list);
    $("sheet").replaceChildren();
    answers?.forget();
  }
  fileName = name;
  previewed = preview();
}

// Choosing the same file again counts as cancelling, though it may have been mended meanwhile.
$("file").onchange = $("file").oncancel = fileChosen;
form.oninput = ({ target }) => {
  if ("column" in target.dataset) picked.set(target.name, target.value);
  if (target.name === "text_column") answers?.drawRows();
  if ("layout" in target.dataset) previewed = preview(target.matches("input[type=checkbox], select") ? 0 : TYPING_PAUSE_MILLISECONDS);
};
form.onsubmit = async (event) => {
  event.preventDefault();
  const dryRun = event.submitter?.name === "dry_run";
  setImporting(true);
  say("", dryRun ? t("Checking the file…") : t("Importing the file…"));
  try {
    await previewed; // It fills the lists of columns.
    const body = await fields();
    for (const pair of answers?.shown() ?? []) body.append("answer", pair);
    body.set("dry_run", dryRun);
    const result = await api("/import", { body, quiet: true });
    say(dryRun ? "" : "good", summary(result, dryRun), result.notes);
  } catch (refusal) {
    const unsure = refusal.unanswered && !dryRun;
    refuse(refusal, unsure ? t("The import may be done all the same. Importing again adds nothing twice.") : t("Nothing was imported."));
  }
  setImporting(false);
  await listImports();
};
await listImports();
