// How the admin page acts: it asks first, and says beside the control how it is going.
import { $, Refused, api, element } from "./base.js";
import { t } from "./language.js";

export const call = (path, options) => api(path, { ...options, quiet: true });
export const post = (path, body = {}) => call(path, { body });

class Cancelled extends Error {}

/** Returns only if the answer is yes; otherwise the action ends here. A line is a text, a node or a list of both. */
export async function ask(title, lines, yes, { destroys = true } = {}) {
  const dialog = $("question");
  $("question-title").textContent = title;
  $("question-text").replaceChildren(...lines.filter(Boolean).map((line) => element("div", {}, line)));
  Object.assign($("confirm"), { textContent: yes, className: destroys ? "danger" : "primary" });
  dialog.returnValue = "no"; // Escape leaves it as it is.
  dialog.showModal();
  await new Promise((closed) => dialog.addEventListener("close", closed, { once: true }));
  $("question-text").replaceChildren(); // It may have shown a text that is about to be erased.
  if (dialog.returnValue !== "yes") throw new Cancelled();
}

let busy = false;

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
    try {
      const interim = (text) => underWay.before(notice(text, "good"));
      const result = await action(Object.fromEntries(form ? new FormData(form, event.submitter) : []), interim);
      if (result) outcome.replaceChildren(notice(result, "good"));
      form?.reset();
    } catch (error) {
      if (error instanceof Refused) outcome.append(notice(failure(error), "bad"));
      else if (!(error instanceof Cancelled)) throw error;
    } finally {
      underWay.remove();
      outcome.firstChild?.scrollIntoView({ block: "nearest" });
      setBusy(false);
      dispatchEvent(new Event("acted"));
    }
  };
}

function failure({ code, message }) {
  return code === "no_answer" ? t("No answer came, so this may or may not have been carried out. Trying again does no harm.") : message;
}

/** Not `disabled`, which would take the focus from the button that was pressed. */
function setBusy(value) {
  busy = value;
  for (const button of document.querySelectorAll(".part button")) button.ariaDisabled = value ? "true" : null;
}

export function refuse(message) {
  throw new Refused(0, message);
}
