// The history: search the labels, read a case, correct it.
import { $, api, element } from "./base.js";
import { moment, t } from "./language.js";
import { rememberBlur, veil } from "./officer.js";
import { report, save } from "./saving.js";

const PAGE = 25;

let requests = 0;
let opened = null;
let saving = false;

// The search is kept in the address's fragment, which outlasts a reload and is sent to no server.
const searched = () => new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
const offset = () => Number(searched().get("offset"));

function go(search) {
  history.pushState(null, "", `#${search}`);
  load();
}

async function load() {
  const request = ++requests;
  for (const field of $("search").querySelectorAll("[name]")) field.value = searched().get(field.name) ?? "";
  $("range").textContent = t("Searching…");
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

const parts = (...texts) => texts.filter(Boolean).map((text) => element("bdi", {}, text));
const dated = ({ occurred_at, period }) =>
  occurred_at ? [t("Date: {date}", { date: moment(occurred_at) }), t("Period: {period}", { period })] : [];

function caseItem(found) {
  const { id, text, label, officer, decided_at } = found;
  const source = parts(...dated(found), t("Decided: {date}", { date: moment(decided_at) }), officer, id);
  return element(
    "li",
    {},
    element("div", {}, element("p", { class: "reported clamped", dir: "auto" }, text), element("p", { class: "source muted small" }, source)),
    element("div", {}, element("bdi", { class: "badge" }, label ?? t("withdrawn"))),
    element("button", { class: "small", "aria-label": t("Read or correct: {id}", { id }), onclick: () => open(id) }, t("Read or correct")),
  );
}

async function open(id) {
  await show(id);
  report($("saving"), "", "");
  $("corrected").hidden = true;
  $("case").showModal();
}

async function show(id, options) {
  opened = await api(`/labels/${encodeURIComponent(id)}`, options);
  const erased = opened.status === "erased";
  const row = ({ decided_at, label, officer }) =>
    element("tr", {}, parts(moment(decided_at), label ?? (erased ? t("erased") : t("withdrawn")), officer ?? "–").map((cell) => element("td", {}, cell)));
  $("case-id").textContent = opened.id;
  $("case-text").textContent = erased ? t("This case was erased.") : opened.text;
  $("case-dates").replaceChildren(...parts(...dated(opened), opened.legal_hold && t("Legal hold")));
  $("decisions").replaceChildren(...opened.history.map(row));
  await offerClasses(options);
  $("new-label").value = opened.label;
  for (const control of $("case").querySelectorAll(".correcting")) control.hidden = erased;
}

async function offerClasses(options) {
  const { items } = await api("/classes", options);
  const choices = () => items.map(({ name }) => element("option", { value: name }, name));
  const chosen = $("filter").value;
  $("filter").replaceChildren($("filter").options[0], ...choices());
  $("filter").value = chosen;
  $("new-label").replaceChildren(...choices());
}

async function correct() {
  const [{ id, event }, label] = [opened, $("new-label").value];
  await save($("saving"), label, "/desk/correct", { id, event, label }).catch(async (refusal) => {
    if (refusal.status === 409) await show(id, { quiet: true }); // So that the officer sees what has changed.
    throw refusal;
  });
  lock(false);
  $("case").close();
  $("corrected").textContent = t("Corrected {id} to {label}. The model learns it with the next update.", { id, label });
  $("corrected").hidden = false;
  await load();
}

/** The dialog stays open and takes no other choice until its correction is answered. */
function lock(locked) {
  saving = $("new-label").disabled = $("close").disabled = locked;
}

function turn(change) {
  const search = searched();
  search.set("offset", offset() + change);
  go(search);
}

$("correction").onsubmit = (event) => {
  event.preventDefault();
  if (saving) return;
  if ($("new-label").value === opened.label) return $("case").close();
  lock(true);
  correct().catch((refusal) => {
    lock(false);
    throw refusal;
  });
};
$("case").onclose = () => saving && $("case").showModal();
$("search").onsubmit = (event) => {
  event.preventDefault();
  go(new URLSearchParams([...new FormData($("search"))].map(([name, value]) => [name, value.trim()]).filter(([, value]) => value)));
};
$("close").onclick = () => $("case").close();
$("newer").onclick = () => turn(-PAGE);
$("older").onclick = () => turn(PAGE);
addEventListener("popstate", load);
rememberBlur(applyBlur);

await offerClasses();
await load();
