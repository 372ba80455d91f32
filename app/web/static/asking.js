// How the admin page acts: it asks first, and says beside the control how it is going.
import { $, Refused, api, element, optionsOf } from "./base.js";
import { t } from "./language.js";
import { refill } from "./status.js";

const IN_DOUBT = t("No answer came, so this may or may not have been carried out. Trying again does no harm.");

let sent = false; // Whether the running action has asked for a change, and not only read.

export function call(path, options = {}) {
  sent ||= Boolean(options.body || options.method);
  return api(path, { ...options, quiet: true });
}

export const post = (path, body = {}) => call(path, { body });

/** The page's parts listen for this event, and read the service's state again. */
export function refreshPage() {
  dispatchEvent(new Event("acted"));
}

class Cancelled extends Error {}

/** Returns only if the answer is yes; otherwise the action ends here. A line is a text, a node or a list of both. */
export async function ask(title, lines, yes, { destroys = true } = {}) {
  const dialog = $("question");
  $("question-title").textContent = title;
  $("question-text").replaceChildren(...lines.filter(Boolean).map((line) => element("div", {}, line)));
  Object.assign($("confirm"), { textContent: yes, className: destroys ? "danger" : "primary" });
  dialog.returnValue = "no"; // Escape leaves it as it is.
  dialog.showModal();
  dialog.scrollTop = 0; // The focus has gone to a button, which on a phone may lie far below the question.
  await new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
  $("question-text").replaceChildren(); // It may have shown a text that is about to be erased.
  if (dialog.returnValue !== "yes") throw new Cancelled();
}

let busy = false;
let actions = 0; // Those that have ended.
const spokenOf = new Map(); // For each part's .outcome element, the service's state when its message was shown.

/**
 * Call before reading the service's state. The result takes that state by the parts' ids, and clears the message of each
 * part whose state has changed. A reading that overlaps an action may be from before or after it, and is passed over.
 */
export function clearingStale() {
  const before = actions;
  return (states) => {
    if (busy || actions !== before) return;
    for (const [id, state] of Object.entries(states)) {
      const [outcome, now] = [$(id).querySelector(".outcome"), JSON.stringify(state)];
      if ((spokenOf.get(outcome) ?? now) !== now) outcome.replaceChildren();
      spokenOf.set(outcome, now);
    }
  };
}

/**
 * A listener for a button or form. `action` gets the form's values and a function that notes an interim result, and
 * returns the result, if any. One action runs at a time. Afterwards the page is told to refresh.
 */
export function acting(action) {
  return async (event) => {
    event.preventDefault();
    if (busy) return;
    const control = event.currentTarget;
    const form = control instanceof HTMLFormElement ? control : null;
    const outcome = control.closest(".part").querySelector(".outcome");
    const notice = (text, tone) => element("p", { class: `notice lines ${tone}` }, text);
    const underWay = notice(t("Under way…"), "under-way");
    document.querySelectorAll(".outcome").forEach((each) => each.replaceChildren());
    outcome.append(underWay);
    setBusy(true);
    sent = false;
    let inDoubt = false;
    try {
      const interim = (text) => underWay.before(notice(text, "good"));
      const result = await action(Object.fromEntries(form ? new FormData(form, event.submitter) : []), interim);
      if (result) outcome.replaceChildren(notice(result, "good"));
      form?.reset();
    } catch (error) {
      inDoubt = sent && error.code === "no_answer";
      if (error instanceof Refused) outcome.append(notice(inDoubt ? IN_DOUBT : error.message, "bad"));
      else if (!(error instanceof Cancelled)) throw error;
    } finally {
      underWay.remove();
      outcome.firstChild?.scrollIntoView({ block: "nearest" });
      if (!inDoubt) spokenOf.delete(outcome); // IN_DOUBT keeps the state from before the action, so any change clears it.
      actions += 1;
      setBusy(false);
      refreshPage();
    }
  };
}

/** Not `disabled`, which would take the focus from the button that was pressed. */
function setBusy(value) {
  busy = value;
  for (const button of document.querySelectorAll(".part button")) button.ariaDisabled = value ? "true" : null;
}

/** Fill a list with pairs of value and text. The choice stays if it is still among them. */
export function offer(select, options) {
  const chosen = select.value;
  refill(select, options, optionsOf);
  if (options.some(([value]) => String(value) === chosen)) select.value = chosen;
}

/** The same for the form's questions. Without a form, the list is hidden and its value is empty. */
export function offerQuestions(select, questions) {
  select.closest("label").hidden = !questions.length;
  offer(select, questions.map(({ key, title }) => [key, title ? `${title} (${key})` : key]));
}

export function refuse(message) {
  throw new Refused(0, message);
}
