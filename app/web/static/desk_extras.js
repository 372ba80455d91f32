// What an officer may add to a decision: a note, and the wish for a second opinion. Both are folded away until wanted.
import { $ } from "./base.js";
import { t } from "./language.js";

const canAsk = () => Boolean($("review")) && !$("review-choice").hidden;

const drafts = new Map(); // By id, the notes on reports that were left undecided. They come back with the report.
let current; // The id of the report on the screen.

$("note").oninput = () => ($("note").value ? drafts.set(current, $("note").value) : drafts.delete(current));
addEventListener("beforeunload", (event) => current && drafts.has(current) && event.preventDefault());

export const hasDraft = () => drafts.has(current);
export const saved = () => drafts.delete(current);

/** Reset the controls for a new report. After an undo, the second argument is the decision that was taken back. */
export function start(report, { note = drafts.get(report?.id) ?? "", second_opinion = false }, { mayAsk }) {
  current = report?.id;
  $("note").value = note;
  $("note").oninput();
  if ($("review")) {
    $("review").checked = second_opinion;
    $("review-choice").hidden = !mayAsk;
  }
  $("extras").open = Boolean(note || second_opinion);
  $("extras-title").textContent = canAsk() ? t("Note or second opinion") : t("Note");
}

export const chosen = () => ({ note: $("note").value, second_opinion: canAsk() && $("review").checked });

/** Says whether it had a use for the key. */
export function press(key) {
  if (key !== "#" && !(key === "?" && canAsk())) return false;
  $("extras").open = true;
  const control = $(key === "#" ? "note" : "review");
  if (key === "#") control.focus();
  else control.click();
  control.scrollIntoView({ block: "nearest" });
  return true;
}
