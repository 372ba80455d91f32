// The fields in which an administrator chooses the automatic classes. Nothing here stores anything.
import { inNumbers, meaning, pointFor, tradeoff } from "./admin_automation_estimates.js";
import { offer, refuse } from "./asking.js";
import { STOPS, finePercent } from "./automation.js";
import { $, element } from "./base.js";
import { alphabetically, locale, t } from "./language.js";
import { onRestyle, showFigure } from "./panel.js";
import { name, refill } from "./status.js";

const FIRST_PRECISION = 0.95;
const LEAST_AUDIT_SHARE = 1e-9;

const written = new Intl.NumberFormat(locale, { useGrouping: false, maximumSignificantDigits: 12 }).format;

/** NaN unless it is a number, with a point or a comma. Moving the point as text keeps 92.3% exactly 0.923. */
function typed(field, exponent = 0) {
  const digits = field.value.match(/^\s*(\d+(?:[.,]\d+)?)\s*%?\s*$/)?.[1];
  return digits ? Number(`${digits.replace(",", ".")}e${exponent}`) : NaN;
}

const within = (value, least, most) => (value >= least && value <= most ? value : null);

// By the API's names. `read` gives null for what cannot be sent. In German 1.000 is a thousand, so a count takes digits only.
const AUDITING = {
  audit_share: {
    field: $("audit-share"), scale: 100, read: (field) => within(typed(field, -2), LEAST_AUDIT_SHARE, 1),
    remedy: t("Enter a share to audit above 0 and up to 100 percent."),
  },
  audit_days: {
    field: $("audit-days"), scale: 1, read: (field) => within(typed(field), Number.MIN_VALUE, 365),
    remedy: t("Enter a number of days above 0 and up to 365."),
  },
  max_waiting_audits: {
    field: $("most-audits"), scale: 1, read: (field) => (/^\s*\d+\s*$/.test(field.value) ? within(typed(field), 1, 100_000) : null),
    remedy: t("Enter a whole number of audits in digits only, from 1 to 100000."),
  },
};

/** One class's line in the editor. It is reused when new curves arrive, so what is typed in it stays. */
class ClassChoice {
  constructor(title, precision) {
    this.tick = element("input", { type: "checkbox", checked: precision != null });
    this.field = element("input", {
      inputmode: "decimal", value: written(100 * (precision ?? FIRST_PRECISION)), "aria-label": t("Precision for {name}, in percent", { name: title }),
    });
    this.words = element("p", { class: "small" });
    const draw = () => {
      $("drawn-class").value = title;
      update();
    };
    this.node = element("li", { class: "choice", onfocusin: draw, onclick: draw },
      element("label", { class: "check" }, this.tick, name(title)), element("label", { class: "check" }, this.field, "%"), this.words);
  }

  get range() {
    return [0, -1].map((place) => this.curve.points.at(place).wanted_precision);
  }

  get precision() {
    return within(typed(this.field, -2), ...this.range);
  }

  get remedy() {
    const [least, most] = this.range.map(finePercent);
    return t("Enter a precision from {least} to {most}.", { least, most });
  }
}

let choices = new Map(); // By the class's name.
let lastWeek = 0;
let stopped = null; // What would keep the choice from taking effect now.
let auditShare; // The last one that was a valid share, so that the estimates stand while it is retyped.

const ticked = () => [...choices.values()].filter(({ tick }) => tick.checked);

/** Begin anew from the stored choice, which is the answer of GET /automation. */
export function fillEditor(automation, preview) {
  choices = new Map();
  $("every-precision").value = "";
  for (const [key, { field, scale }] of Object.entries(AUDITING)) field.value = written(scale * automation[key]);
  takeCurves(automation, preview);
  const [widest] = [...preview.classes].sort((a, b) => b.points[0].share - a.points[0].share);
  $("drawn-class").value = widest?.name; // The first class may have no curve to show.
  update();
}

export function showCurves(automation, preview) {
  takeCurves(automation, preview);
  update();
}

/** What is typed stays. A class that is new, or has a new name, begins with its stored choice. */
function takeCurves(automation, preview) {
  const [before, stored] = [choices, new Map(Object.entries(automation.precision))];
  [lastWeek, stopped] = [preview.last_week, preview.stopped];
  choices = new Map([...preview.classes].sort((a, b) => alphabetically(a.name, b.name)).map((curve) =>
    [curve.name, Object.assign(before.get(curve.name) ?? new ClassChoice(curve.name, stored.get(curve.name)), { curve })]));
  const [nodes, shown] = [[...choices.values()].map(({ node }) => node), $("class-choices").children];
  if (nodes.length !== shown.length || nodes.some((node, place) => node !== shown[place])) {
    const focused = document.activeElement;
    $("class-choices").replaceChildren(...nodes);
    focused.focus({ preventScroll: true });
  }
  offer($("drawn-class"), [...choices.keys()].map((title) => [title, title]));
}

/** What the ticked classes would automate together. */
export function total() {
  const points = ticked().filter(({ precision }) => precision).map(({ curve, precision }) => pointFor(curve, precision));
  if (!points.length) return t("Tick a class to see what would be decided automatically.");
  if (stopped) return STOPS[stopped];
  if (!points.some(({ share }) => share)) return t("For now, nothing would be decided automatically. That begins by itself once there is enough evidence.");
  return t("Decided automatically in all: {estimate}", { estimate: inNumbers(points, auditShare, lastWeek) });
}

function update() {
  if ($("automation-editor").hidden) return;
  for (const { field, read } of Object.values(AUDITING)) field.ariaInvalid = read(field) == null;
  auditShare = AUDITING.audit_share.read($("audit-share")) ?? auditShare;
  const drawn = choices.get($("drawn-class").value);
  for (const choice of choices.values()) {
    const { curve, precision } = choice;
    choice.field.ariaInvalid = !precision;
    choice.node.classList.toggle("drawn", choice === drawn);
    refill(choice.words, precision ? meaning(curve, precision, auditShare, lastWeek) : choice.remedy, (text) => text);
  }
  const count = ticked().length;
  Object.assign($("every-class"), { checked: count > 0 && count === choices.size, indeterminate: count > 0 && count < choices.size });
  $("ticked-classes").textContent = t("{count} of {total} ticked", { count, total: choices.size });
  refill($("automation-total"), total(), (text) => text);
  showFigure($("tradeoff"), drawn ? tradeoff(drawn.curve, drawn.precision, auditShare) : t("Nothing has been learned yet."));
}

/** The body for PUT /automation, with null for each number that cannot be sent. */
export function typedChoice() {
  const auditing = Object.entries(AUDITING).map(([key, { field, read }]) => [key, read(field)]);
  return { precision: Object.fromEntries(ticked().map(({ curve, precision }) => [curve.name, precision])), ...Object.fromEntries(auditing) };
}

/** `typedChoice`, or a refusal that names and focuses the first field whose number cannot be sent. */
export function checkedChoice() {
  const faulty = ticked().find(({ precision }) => !precision) ?? Object.values(AUDITING).find(({ field, read }) => read(field) == null);
  faulty?.field.focus();
  return faulty ? refuse(faulty.curve ? `${faulty.curve.name}: ${faulty.remedy}` : faulty.remedy) : typedChoice();
}

$("every-class").oninput = ({ target }) => choices.forEach(({ tick }) => (tick.checked = target.checked));
$("every-precision").oninput = ({ target }) => target.value && choices.forEach(({ field }) => (field.value = target.value));
$("drawn-class").onchange = ({ target }) => $("class-choices").scrollTo(0, choices.get(target.value).node.offsetTop);
$("automation-editor").oninput = update;
onRestyle(update);
