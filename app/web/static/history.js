// The history: search the labels, read a case, correct it.
import { $, api, element } from "./base.js";
import { moment, number, t } from "./language.js";
import { rememberBlur, veil } from "./officer.js";

const PAGE = 25;

let filters = [];
let offset = 0;
let requests = 0;
let opened = null;

async function load(from) {
  const request = ++requests;
  const query = new URLSearchParams([...filters, ["order", "newest"], ["limit", PAGE], ["offset", from]]);
  const { items, total } = await api(`/labels?${query}`);
  if (request !== requests) return; // A later search is under way.
  offset = from;
  $("cases").replaceChildren(...items.map(caseItem));
  $("cases").hidden = !items.length;
  const range = { first: number(offset + 1), last: number(offset + items.length), total: number(total) };
  $("range").textContent = items.length ? t("{first} to {last} of {total}", range) : t("No labels found");
  $("newer").disabled = offset === 0;
  $("older").disabled = offset + PAGE >= total;
  applyBlur();
}

function applyBlur() {
  for (const text of $("cases").querySelectorAll(".reported")) veil(text, $("blur").checked);
}

function caseItem({ id, text, label, officer, decided_at }) {
  const source = [moment(decided_at), officer, id].filter(Boolean).map((part) => element("bdi", {}, part));
  return element(
    "li",
    {},
    element("div", {}, element("p", { class: "reported clamped", dir: "auto" }, text), element("p", { class: "source muted small" }, source)),
    element("div", {}, element("bdi", { class: "badge" }, label ?? t("withdrawn"))),
    element("button", { class: "small", "aria-label": `${t("Read or correct")}: ${id}`, onclick: () => open(id) }, t("Read or correct")),
  );
}

async function open(id) {
  opened = await api(`/labels/${encodeURIComponent(id)}`);
  const row = ({ decided_at, label, officer }) =>
    element("tr", {}, [moment(decided_at), label ?? t("withdrawn"), officer ?? "–"].map((cell) => element("td", {}, element("bdi", {}, cell))));
  $("case-id").textContent = opened.id;
  $("case-text").textContent = opened.text;
  $("decisions").replaceChildren(...opened.history.map(row));
  $("new-label").value = opened.label;
  $("corrected").hidden = true;
  $("case").showModal();
}

$("correction").onsubmit = async (event) => {
  event.preventDefault();
  const label = $("new-label").value;
  const { status } = await api("/label", { body: { id: opened.id, text: opened.text, label } });
  $("case").close();
  $("corrected").textContent = t("Corrected to {label}. The model learns it with the next update.", { label });
  $("corrected").hidden = status === "duplicate";
  await load(offset);
};
$("search").onsubmit = (event) => {
  event.preventDefault();
  filters = [...new FormData($("search"))].map(([name, value]) => [name, value.trim()]).filter(([, value]) => value);
  load(0);
};
$("close").onclick = () => $("case").close();
$("newer").onclick = () => load(offset - PAGE);
$("older").onclick = () => load(offset + PAGE);
rememberBlur(applyBlur);

for (const { name } of (await api("/classes")).items) {
  for (const list of ["filter", "new-label"]) $(list).append(element("option", { value: name }, name));
}
await load(0);
