// What an officer may add to a decision: a note, and the wish for a second opinion. Both are folded away until wanted.
import { $ } from "./base.js";
import { t } from "./language.js";

const canAsk = () => Boolean($("review")) && !$("review-choice").hidden;

/** For another report. `sent` is the decision that was undone, if any. */
export function start({ note = "", second_opinion = false }, { mayAsk }) {
  $("note").value = note;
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
