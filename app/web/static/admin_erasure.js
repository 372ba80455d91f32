// The admin page's controls for erasure, legal hold and retention.
import { acting, ask, call, post, refuse } from "./asking.js";
import { $, Refused, element } from "./base.js";
import { moment } from "./language.js";
import { count, name, refill, table } from "./status.js";

const FOR_GOOD = "This cannot be undone.";
const MOST_NAMED = 20;

const remove = (path) => call(path, { method: "DELETE" });
const both = (cases, reports) => `${count(cases, "case")} and ${count(reports, "undecided report")}`;

function pathOf(collection, id) {
  if (id === "." || id === "..") refuse(`A browser cannot put the id ${id} in an address. Use the API, and write each dot as %2E.`);
  return `/${collection}/${encodeURIComponent(id)}`;
}

const folded = (text) => element("details", {}, element("summary", {}, "Show its text"), element("blockquote", { dir: "auto" }, text));
const typed = (target) => target.trim() || refuse("Enter an id.");

$("erase-case").onsubmit = acting(async ({ target }, say) => {
  const path = pathOf("labels", typed(target));
  const found = await call(path);
  if (found.status === "erased") return "This case is already erased.";
  if (found.legal_hold) refuse("This case is on legal hold. Lift the hold first.");
  await ask("Erase 1 case?", [
    ["The case ", name(found.id), `, last decided on ${moment(found.decided_at)}`, found.label && [" as ", name(found.label)], "."].flat(),
    folded(found.text),
    `Its text, its reports and its history of ${count(found.history.length, "decision")} are erased. The model is ` +
      `rebuilt, and the versions that knew the case are dropped, which ends a rollback to one. ${FOR_GOOD}`,
  ], "Erase");
  const { same_text, same_text_reports } = await remove(path);
  if (!same_text.length && !same_text_reports.length) return "Erased the case.";
  say(`Erased the case. Its text remains in ${both(same_text.length, same_text_reports.length)}.`);
  return eraseSameText(same_text, same_text_reports);
});

/** One by one, so that exactly what was confirmed is erased, and a hold on one case spares only that one. */
async function eraseSameText(cases, reports) {
  const ids = [...cases, ...reports];
  await ask("Erase the others with the same text?", [
    `The case is erased. The same text remains in ${both(cases.length, reports.length)}:`,
    element("ul", {}, ids.slice(0, MOST_NAMED).map((id) => element("li", {}, name(id)))),
    ids.length > MOST_NAMED && `And ${ids.length - MOST_NAMED} more.`,
    FOR_GOOD,
  ], "Erase them too");
  const refusals = [];
  for (const [place, id] of ids.entries()) {
    try {
      await remove(pathOf(place < cases.length ? "labels" : "reports", id));
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      refusals.push(error.message);
    }
  }
  const done = `Erased the case and ${ids.length - refusals.length} more with the same text.`;
  return refusals.length ? refuse(`${done} The text remains in ${refusals.length}. ${refusals[0]}`) : done;
}

$("erase-report").onsubmit = acting(async ({ target }) => {
  const { items } = await call(`/reports?${new URLSearchParams({ q: typed(target), limit: MOST_NAMED })}`);
  if (!items.length) refuse("No undecided report has this id or text.");
  const found = items.find(({ id }) => id === typed(target)) ?? (items.length === 1 && items[0]);
  if (!found) refuse(`Several reports have this text. Give more of it, or an id: ${items.map(({ id }) => id).join(", ")}.`);
  await ask("Erase 1 undecided report?", [["The text and link of ", name(found.id), ` are erased. ${FOR_GOOD}`], folded(found.text)], "Erase");
  await remove(pathOf("reports", found.id));
  return "Erased the report.";
});

$("hold").onsubmit = acting(async ({ target }) => {
  await call(pathOf("holds", typed(target)), { method: "PUT" });
  return "The case is on hold.";
});

export function showHolds(holds) {
  const lift = (id) => acting(async () => {
    await ask("Lift the hold on 1 case?", [["The case ", name(id), " can then be erased, also by retention."]], "Lift the hold");
    await remove(pathOf("holds", id));
    return "Lifted the hold.";
  });
  const row = (id, place) => [name(id),
    element("button", { id: `lift-${place}`, class: "quiet", "aria-label": `Lift the hold on ${id}`, onclick: lift(id) }, "Lift…")];
  refill($("holds"), holds, () =>
    holds.length ? table(["Case on hold", "Hold"], holds.map(row), 1) : element("p", { class: "muted" }, "No case is on hold."));
}

$("retention").onsubmit = acting(async ({ days }) => {
  if (days) {
    await ask(`Keep cases and reports for ${count(Number(days), "day")}?`, [
      "Nothing is erased today, and this page then shows how many are that old.",
      `From next month on, they are erased at the start of each month. ${FOR_GOOD}`,
    ], "Set retention");
  } else {
    await ask("Keep everything?", ["Cases and reports are then erased only on request."], "Keep everything", { destroys: false });
  }
  await call("/retention", { method: "PUT", body: { days: days ? Number(days) : null } });
  return "Saved.";
});

$("expire").onclick = acting(async () => {
  const due = await post("/retention/run?dry_run=true");
  if (!due.cases && !due.reports) return "Nothing is past the retention period.";
  await ask(`Erase ${both(due.cases, due.reports)}?`, [`They are past the retention period. The model is rebuilt without them. ${FOR_GOOD}`], "Erase");
  const erased = await post("/retention/run");
  return `Erased ${both(erased.cases, erased.reports)}.`;
});

export async function showRetention() {
  const { days } = await call("/retention");
  const due = days && (await post("/retention/run?dry_run=true"));
  $("retention").elements.days.defaultValue = days ?? "";
  $("expire").disabled = !days;
  $("retention-state").textContent = days
    ? `They are kept for ${count(days, "day")}. Older now: ${both(due.cases, due.reports)}.`
    : "Everything is kept until it is erased on request.";
}
