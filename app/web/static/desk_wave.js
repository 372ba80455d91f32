// The waiting reports with the same or nearly the same text. Those that the officer ticks get the same decision.
import { $, badge, element } from "./base.js";
import { number, plural, t } from "./language.js";
import { contextBox } from "./particulars.js";

let boxes = new Map(); // Each variant, by its checkbox.

/** Words, and each run of white space or other sign on its own, so that an added mark changes no word. */
const partsOf = (text) => text.match(/[@#]?[\p{L}\p{M}\p{N}_]+|\s+|./gsu) ?? [];

/** The numbers of the ticked reports. */
export const chosen = () => [...boxes].flatMap(([box, { numbers }]) => (box.checked ? numbers : []));

/** List a new report's variants. `ticked` are the copies of the decision that was undone, if any. */
export function start(report, ticked = []) {
  const [variants, again] = [report?.wave ?? [], new Set(ticked)];
  boxes = new Map(variants.map((each) => [element("input", { type: "checkbox", checked: each.numbers.some((one) => again.has(one)) }), each]));
  $("wave").hidden = $("include").disabled = !variants.length;
  $("wave-title").textContent = plural("{count} more waiting report has this text, or nearly", "{count} more waiting reports have this text, or nearly",
    variants.reduce((sum, { numbers }) => sum + numbers.length, 0));
  $("variants").replaceChildren(...[...boxes].map(([box, variant]) => line(box, variant, report.text)));
  $("variants").scrollTop = 0;
  drawChoice();
}

export function listen({ isBusy }) {
  $("variants").onchange = drawChoice;
  $("include").onclick = () => {
    if (isBusy()) return;
    const tick = !areAllTicked();
    for (const box of boxes.keys()) box.checked = tick;
    drawChoice();
  };
}

const areAllTicked = () => [...boxes.keys()].every(({ checked }) => checked);

function drawChoice() {
  const count = chosen().length;
  $("include-label").textContent = areAllTicked() ? t("Include none") : t("Include all");
  $("included").textContent = count
    ? plural("Your decision also goes for {count} ticked report.", "Your decision also goes for {count} ticked reports.", count)
    : t("Tick those that your decision should go for too. One word can change what a text says.");
}

function line(box, { text, context, is_same, numbers }, original) {
  const wording = is_same ? element("span", { class: "reported" }, t("The same text")) : element("span", { class: "reported sensitive", dir: "auto" }, differences(text, original));
  return element("li", {},
    element("label", {}, box, wording, badge(`${number(numbers.length)}×`)),
    context && contextBox(context));
}

/** The text with the words marked that the original lacks, and after it those of the original that it lacks. */
function differences(text, original) {
  const unmatched = partsOf(original).filter((part) => part.trim());
  const parts = partsOf(text).map((part) => {
    const place = unmatched.indexOf(part);
    if (place >= 0) unmatched.splice(place, 1);
    return place >= 0 || !part.trim() ? part : element("ins", {}, part);
  });
  return unmatched.length ? [...parts, " ", element("span", { class: "muted" }, t("without:")), " ", element("del", {}, unmatched.join(" "))] : parts;
}
