// The admin page's list of automatic reports, each of which can be sent to the desk, held or erased.
import { eraseReport, folded, liftHold, pathOf, setHold } from "./admin_erasure.js";
import { acting, ask, call, post } from "./asking.js";
import { $, badge, element, enablePaging } from "./base.js";
import { moment, percent, t } from "./language.js";
import { rememberBlur, veil } from "./officer.js";
import { name, refill } from "./status.js";

const PAGE = 10;

const [part, list, blur] = [$("automatic-reports"), $("automatic-list"), $("blur-automatic")];
let search = { q: "", offset: 0 };
let listedFor;

/**
 * Reads the list when `occasion` changes. A new count of automatic `decisions` reloads it only while the part is hidden,
 * since new lines would move the buttons under the pointer.
 */
export async function showReports(occasion, decisions) {
  const state = () => `${occasion} ${part.hidden && decisions}`;
  if (listedFor !== state()) await load(search);
  listedFor = state();
}

async function load(wanted) {
  const shown = search;
  const { items, total } = await call(`/reports?${new URLSearchParams({ status: "automatic", limit: PAGE, ...wanted })}`);
  if (shown !== search && wanted === shown) return; // The reader has searched or turned the page meanwhile.
  if (!items.length && wanted.offset) return load({ ...wanted, offset: Math.max(0, PAGE * (Math.ceil(total / PAGE) - 1)) });
  if (wanted !== search) list.scrollTo(0, 0);
  search = wanted;
  const { offset } = search;
  if (total) part.hidden = false; // It stays when the last one goes, since it says what became of that one.
  const hadFocus = list.contains(document.activeElement);
  refill(list, items, () => items.map(item));
  list.hidden = !items.length;
  if (hadFocus && !list.contains(document.activeElement)) (items.length ? list : part).focus({ preventScroll: true });
  applyBlur();
  $("automatic-range").textContent = total ? t("{first} to {last} of {total}", { first: offset + 1, last: offset + items.length, total }) : t("No automatic report found");
  enablePaging($("newer-automatic"), $("older-automatic"), offset > 0, offset + PAGE < total);
}

function item(report) {
  const { id, text, label, confidence, received_at, legal_hold } = report;
  // By the report's id, so that the focus never passes to the same button of another report.
  const button = (kind, title, action) =>
    element("button", { id: `${kind}-report-${encodeURIComponent(id)}`, class: "quiet", "aria-label": `${title} ${id}`, onclick: acting(action) }, title);
  return element("li", {},
    element("p", { class: "reported", dir: "auto" }, text),
    element("div", { class: "row small" },
      badge(name(label)),
      legal_hold && badge(t("Legal hold"), "warn"),
      [t("{share} confidence", { share: percent(confidence) }), moment(received_at), id].map((fact) => element("bdi", { class: "muted" }, fact)),
      element("span", { class: "buttons" },
        button("appeal", t("Send to the desk…"), () => appeal(report)),
        legal_hold ? button("hold", t("Lift the hold…"), () => liftHold(id)) : button("hold", t("Put on hold"), () => setHold(id)),
        button("erase", t("Erase…"), (_, say) => eraseReport(report, say)))));
}

async function appeal({ id, text, label }) {
  await ask(t("Send this report to the desk?"), [
    t("{id} was decided automatically as {label}. An officer decides it afresh, without seeing that. It counts as an appeal.", { id: name(id), label: name(label) }),
    folded(text),
  ], t("Send to the desk"), { destroys: false });
  await post(`${pathOf("reports", id)}/review`);
  return t("The report is in the inbox.");
}

function applyBlur() {
  for (const text of list.querySelectorAll(".reported")) veil(text, blur.checked);
}

rememberBlur(applyBlur, blur);
$("find-automatic").onsubmit = acting(async () => {
  const field = $("automatic-query");
  field.defaultValue = field.value; // A form is reset after its action.
  await load({ q: field.value.trim(), offset: 0 });
});
$("newer-automatic").onclick = acting(() => load({ ...search, offset: search.offset - PAGE }));
$("older-automatic").onclick = acting(() => load({ ...search, offset: search.offset + PAGE }));
