// The history: search the labels. history-case.js opens a case.
import { $, api, element } from "./base.js";
import { dated, offerCorrections, open, parts } from "./history-case.js";
import { moment, t } from "./language.js";
import { rememberBlur, veil } from "./officer.js";
import { answerList, titleOf } from "./question-view.js";

const PAGE = 25;

let requests = 0;
let offers = 0;
let form = null;

// The search is kept in the address's fragment, which outlasts a reload and is sent to no server.
const searched = () => new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
const offset = () => Number(searched().get("offset"));

function go(search) {
  history.pushState(null, "", `#${search}`);
  load();
}

async function load() {
  const request = ++requests;
  const fill = (field) => (field.value = searched().get(field.name) ?? "");
  $("search").querySelectorAll("[name]").forEach(fill);
  $("range").textContent = t("Searching…");
  await offerClasses();
  fill($("filter"));
  const query = new URLSearchParams([...searched(), ["order", "newest"], ["limit", PAGE]]);
  const { items, total } = await api(`/labels?${query}`).catch((refusal) => {
    $("range").textContent = "";
    throw refusal;
  });
  if (request !== requests) return; // A later search is under way.
  $("cases").replaceChildren(...items.map(caseItem));
  $("cases").hidden = !items.length;
  const range = { first: offset() + 1, last: offset() + items.length, total };
  $("range").textContent = items.length ? t("{first} to {last} of {total}", range) : t("No labels found");
  $("newer").disabled = offset() === 0;
  $("older").disabled = offset() + PAGE >= total;
  applyBlur();
}

function applyBlur() {
  for (const text of $("cases").querySelectorAll(".reported")) veil(text, $("blur").checked);
}

function caseItem(found) {
  const { id, text, label, answers = {}, officer, decided_at } = found;
  const listed = answerList(answers, form.questions);
  const source = parts(...dated(found), t("Decided: {date}", { date: moment(decided_at) }), officer, id);
  return element(
    "li",
    {},
    element("div", {}, element("p", { class: "reported clamped", dir: "auto" }, text), element("p", { class: "source muted small" }, source)),
    listed.length ? element("div", { class: "answers small" }, listed) : element("div", {}, element("bdi", { class: "badge" }, label ?? t("withdrawn"))),
    element("button", { class: "small", "aria-label": t("Read or correct: {id}", { id }), onclick: () => open(id) }, t("Read or correct")),
  );
}

/** The classes of the chosen question, or of the first. */
async function offerClasses() {
  const request = ++offers;
  const { items } = await api(`/classes?${new URLSearchParams({ question: $("question").value })}`);
  if (request !== offers) return;
  $("filter").replaceChildren($("filter").options[0], ...items.map(({ name }) => element("option", { value: name }, name)));
}

async function offerQuestions() {
  form = await api("/desk/form");
  $("question").replaceChildren(element("option", { value: "" }, t("All")), ...form.questions.map((each) => element("option", { value: each.key }, titleOf(each))));
  $("question-choice").hidden = form.plain;
  $("filter-label").textContent = form.plain ? t("Label") : t("Class");
  $("cases").classList.toggle("with-form", !form.plain);
}

function turn(change) {
  const search = searched();
  search.set("offset", offset() + change);
  go(search);
}

$("search").onsubmit = (event) => {
  event.preventDefault();
  go(new URLSearchParams([...new FormData($("search"))].map(([name, value]) => [name, value.trim()]).filter(([, value]) => value)));
};
$("question").onchange = offerClasses;
$("newer").onclick = () => turn(-PAGE);
$("older").onclick = () => turn(PAGE);
addEventListener("popstate", load);
rememberBlur(applyBlur);
offerCorrections(load);

await offerQuestions();
await load();
