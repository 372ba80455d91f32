// The history: search the labels. history_case.js opens a case, and history_review.js goes through the doubtful ones.
import { $, api, element, enablePaging, titleOf } from "./base.js";
import { open } from "./history_case.js";
import { about, answersOf, awaitsOpinion, chance, hasUrl, may, printUrl, reviewBadge } from "./history_parts.js";
import * as review from "./history_review.js";
import { plural, t } from "./language.js";
import { rememberBlur, veil } from "./officer.js";
import { inWords } from "./question_view.js";
import { insist } from "./saving.js";

const PAGE = 25;
const FILTERS = ["q", "label", "officer", "period", "review", "import_id"];

let requests = 0;
let offers = 0;
let form = null;

// The search is kept in the address's fragment, which outlasts a reload and is sent to no server.
const searched = () => new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
const offset = () => Number(searched().get("offset"));
const isDoubtful = () => searched().get("order") === "doubtful";

async function go(search) {
  if (String(search) !== String(searched())) history.pushState(null, "", `#${search}`);
  $("corrected").hidden = true;
  await load();
  if ($("listing").getBoundingClientRect().top < 0) $("listing").scrollIntoView();
}

async function load() {
  const request = ++requests;
  const fill = (field) => (field.value = searched().get(field.name) ?? "");
  $("search").querySelectorAll("[name]").forEach(fill);
  $("show").value = [...$("show").options].find(({ value }) => String(searched()).split("&").includes(value))?.value ?? "";
  $("range").textContent = t("Searching…");
  try {
    await offerClasses();
    fill($("filter"));
    const query = new URLSearchParams({ order: "newest", ...Object.fromEntries(searched()), limit: PAGE });
    const list = await api(`/labels?${query}`);
    const remark = await aboutList(list);
    if (request === requests) draw(list, remark); // Or else a later search is under way.
  } catch (refusal) {
    if (request === requests) $("range").textContent = "";
    throw refusal;
  }
}

function draw({ items, total }, remark) {
  const focused = [...$("cases").children].findIndex((item) => item.contains(document.activeElement));
  $("cases").replaceChildren(...items.map(caseItem));
  $("cases").children[focused]?.lastChild.focus({ preventScroll: true });
  $("cases").hidden = !items.length;
  $("cases").classList.toggle("doubtful", isDoubtful());
  const range = { first: offset() + 1, last: offset() + items.length, total };
  $("range").textContent = items.length ? t("{first} to {last} of {total}", range) : t("No labels found");
  $("of-import").hidden = !searched().has("import_id");
  $("import-name").textContent = t("Only the cases of import {id} are listed.", { id: searched().get("import_id") ?? "" });
  $("about-list").replaceChildren(remark);
  $("about-list").hidden = !remark;
  $("begin-review").hidden = !(may.label && isDoubtful() && total);
  Object.assign($("newer"), { textContent: isDoubtful() ? t("Previous") : t("Newer"), onclick: turning(-PAGE) });
  Object.assign($("older"), { textContent: isDoubtful() ? t("Next") : t("Older"), onclick: turning(PAGE) });
  enablePaging($("newer"), $("older"), offset() > 0, offset() + PAGE < total);
  applyBlur();
}

/** A report that no person has decided is not listed here, but has a page. */
function aboutList(list) {
  const id = searched().get("q");
  if (isDoubtful()) return whyFewDoubts(list);
  return id && !list.total && !searched().has("review") ? element("a", { href: printUrl(id) }, t("Look for a report or an erased case with this id")) : "";
}

async function whyFewDoubts({ total, unjudged }) {
  const least = Number($("about-list").dataset.leastCases);
  if (!total && (await insist("/labels?limit=1")).total < least) return t("There are too few labels to judge them. That takes at least {count}.", { count: least });
  if (unjudged) return `${plural("{count} label has not been judged yet.", "{count} labels have not been judged yet.", unjudged)} ${t("The search runs in the background, unless it is turned off. It leaves out classes and questions that have very few labels.")}`;
  if (total) return "";
  return FILTERS.some((name) => searched().has(name)) ? t("No unconfirmed label matches this search.") : t("No label is left to check: all are confirmed.");
}

function applyBlur() {
  for (const text of $("cases").querySelectorAll(".sensitive")) veil(text, $("blur").checked);
}

function caseItem(found) {
  const { id, text, doubt } = found;
  const doubted = doubt && t("{chance} likely. The model would say: {answer}", { chance: chance(doubt.probability), answer: element("bdi", {}, inWords(doubt.answer)) });
  const decision = awaitsOpinion(found) ? [] : [answersOf(found, form), doubted && element("p", { class: "muted small" }, doubted)];
  const [caption, name] = may.label ? [t("Read or correct"), t("Read or correct: {id}", { id })] : [t("Read"), t("Read: {id}", { id })];
  return element(
    "li",
    {},
    element("div", { class: "about" }, element("p", { class: "reported clamped sensitive", dir: "auto" }, text), about(found)),
    element("div", { class: "decision" }, decision, reviewBadge(found)),
    element("button", { class: "small", "aria-label": name, onclick: () => (hasUrl(found) ? open(id) : location.assign(printUrl(id))) }, caption),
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

/** Turns from the page that is drawn now. The address would be further on after a turn that failed. */
function turning(change) {
  const search = searched();
  search.set("offset", Math.max(0, offset() + change));
  return () => go(search);
}

function search() {
  const fields = [...new FormData($("search")), ...new URLSearchParams($("show").value)];
  go(new URLSearchParams(fields.map(([name, value]) => [name, value.trim()]).filter(([, value]) => value)));
}

async function endReview() {
  await load();
  $($("begin-review").hidden ? "show" : "begin-review").focus();
}

$("search").onsubmit = (event) => {
  event.preventDefault();
  search();
};
$("show").onchange = search;
$("any-import").onclick = () => {
  $("search").elements.import_id.value = "";
  search();
  $("show").focus();
};
$("question").onchange = offerClasses;
$("begin-review").onclick = () => review.begin({ search: Object.fromEntries(searched()), whyEmpty: whyFewDoubts, onleave: endReview });
$("case").addEventListener("casechanged", load);
addEventListener("popstate", () => ($("review").hidden ? load() : review.leave()));
rememberBlur(applyBlur);

await offerQuestions();
await load();
