// How the admin page acts: it asks first, and says beside the control how it went.
import { $, Refused, api, element } from "./base.js";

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
 * A listener for a button or form. `action` gets the form's values and a function that shows an interim result, and
 * returns the result. Afterwards the page is told to refresh.
 */
export function acting(action) {
  return async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    const control = event.currentTarget;
    const form = control instanceof HTMLFormElement ? control : null;
    const outcome = control.closest(".part").querySelector(".outcome");
    const say = (text, tone = "good") => outcome.replaceChildren(element("p", { class: `notice ${tone}` }, text));
    document.querySelectorAll(".outcome").forEach((each) => each.replaceChildren());
    try {
      say(await action(Object.fromEntries(form ? new FormData(form) : []), say));
      form?.reset();
    } catch (error) {
      if (error instanceof Refused) say(error.message, "bad");
      else if (!(error instanceof Cancelled)) throw error;
    } finally {
      busy = false;
      dispatchEvent(new Event("acted"));
    }
  };
}

export function refuse(message) {
  throw new Refused(0, message);
}
