// Import with a preview of the columns, and the list of earlier imports.
import { $, api, element } from "./base.js";
import { moment, number, t } from "./language.js";

const COLUMNS = ["text_column", "label_column", "time_column", "id_column"];

/** The form's fields without the empty ones, which leave the choice to the file. */
function upload(submitter) {
  const body = new FormData();
  for (const [name, value] of new FormData($("import"), submitter)) if (value !== "") body.append(name, value);
  for (const line of $("map").value.split("\n")) if (line.trim()) body.append("map", line);
  return body;
}

function offer(list, choices, chosen) {
  list.replaceChildren(...choices.map(([value, name]) => element("option", { value, selected: value === chosen }, name)));
}

async function preview() {
  $("preview").hidden = $("outcome").hidden = true;
  for (const name of COLUMNS) $(name).replaceChildren();
  if (!$("file").files.length) return;
  const found = await api("/import/preview", { body: upload() });
  const cell = (text) => element("td", {}, element("p", { class: "reported clamped", dir: "auto" }, text));
  $("columns").replaceChildren(...found.columns.map((name) => element("th", {}, name)));
  $("sample").replaceChildren(...found.rows.map((row) => element("tr", {}, row.map(cell))));
  for (const name of COLUMNS) {
    const nothing = $(name).required ? ["", t("Choose")] : ["none", t("None")];
    offer($(name), [nothing, ...found.columns.map((column) => [column, column])], found[name]);
  }
  offer($("sheet"), found.sheets.map((sheet) => [sheet, sheet]), found.sheet);
  $("sheet-field").hidden = found.sheets.length < 2;
  $("preview").hidden = false;
}

function describe(result, dryRun) {
  const counts = Object.fromEntries(["rows", "queued", "corrected", "known", "erased"].map((name) => [name, number(result[name])]));
  return [
    dryRun ? t("The file can be imported. Nothing was stored yet.") : t("The import is done."),
    t("Rows: {rows}. New: {queued}. Corrected: {corrected}. Already known: {known}. Erased earlier: {erased}.", counts),
    ...(result.new_classes.length ? [t("New classes: {names}", { names: result.new_classes.join(", ") })] : []),
    ...result.notes,
  ].join("\n");
}

async function listImports() {
  const { items } = await api("/imports");
  const row = ({ id, file, created_at, labels, withdrawn }) =>
    element(
      "tr",
      {},
      element("td", {}, String(id)),
      element("td", {}, element("bdi", {}, file), " ", withdrawn && element("span", { class: "badge warn" }, t("withdrawn"))),
      element("td", {}, moment(created_at)),
      element("td", { class: "number" }, number(labels)),
    );
  $("imports-card").hidden = !items.length;
  $("imports").replaceChildren(...items.map(row));
}

$("import").onchange = ({ target }) => {
  if (target === $("file")) $("sheet").replaceChildren();
  if (target === $("file") || "layout" in target.dataset) preview();
};
$("import").onsubmit = async (event) => {
  event.preventDefault();
  const body = upload(event.submitter);
  const dryRun = body.has("dry_run");
  const buttons = $("import").querySelectorAll("button");
  for (const button of buttons) button.disabled = true;
  Object.assign($("outcome"), { hidden: false, className: "notice", textContent: t("Reading the file…") });
  try {
    $("outcome").textContent = describe(await api("/import", { body, quiet: true }), dryRun);
    $("outcome").className = dryRun ? "notice lines" : "notice lines good";
  } catch (refusal) {
    Object.assign($("outcome"), { className: "notice lines bad", textContent: refusal.message });
  }
  for (const button of buttons) button.disabled = false;
  await listImports();
};
await listImports();
