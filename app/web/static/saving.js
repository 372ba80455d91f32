// Requests that are safe to repeat. They are sent until the service answers, so the page always learns what is stored.
import { $, Refused, api, element, showError, sleep } from "./base.js";
import { t } from "./language.js";

const FIRST_PATIENCE_MILLISECONDS = 4000;
const FIRST_PAUSE_MILLISECONDS = 200;
const MOST_DOUBLINGS = 4;

let unconfirmed = 0;

/** The answer to a POST. Until it comes, the page says so. A refusal is shown and thrown. */
export async function insist(path, body, onSilence = () => {}) {
  for (let tries = 0; ; tries++) {
    const factor = 2 ** Math.min(tries, MOST_DOUBLINGS);
    try {
      const answer = await api(path, { body, quiet: true, patience: FIRST_PATIENCE_MILLISECONDS * factor });
      if (tries) showError();
      return answer;
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      showError(error.unanswered ? t("The service does not answer. This page keeps trying, so leave it open.") : error.message);
      if (!error.unanswered) throw error;
      onSilence();
    }
    await sleep(FIRST_PAUSE_MILLISECONDS * factor);
  }
}

/** The same for a request that changes something. `status` shows whether `what` is under way, saved or refused. */
export async function save(status, what, path, body) {
  showError();
  say(status, "saving", t("Saving: {what} …", { what }));
  unconfirmed++;
  sessionStorage.setItem("unconfirmed", what);
  try {
    const answer = await insist(path, body, () => say(status, "unconfirmed", t("Not confirmed yet: {what}", { what })));
    say(status, "saved", t("Saved: {what}", { what }));
    return answer;
  } catch (error) {
    say(status, "failed", t("Not saved: {what}", { what }));
    throw error;
  } finally {
    unconfirmed--;
    sessionStorage.removeItem("unconfirmed");
  }
}

/** Write into a status line. The style sheet colours an element of the class "status" by its state. */
export function say(status, state, text) {
  status.dataset.state = state;
  status.textContent = text;
}

// The page before this one was left, or reloaded, in the middle of a save.
if (sessionStorage.getItem("unconfirmed") !== null) {
  const what = sessionStorage.getItem("unconfirmed");
  const text = t("Your last action was not confirmed before the page was left: {what}. Check whether it was stored.", { what });
  $("error").after(element("p", { class: "notice warn", role: "status" }, text));
  sessionStorage.removeItem("unconfirmed");
}

addEventListener("beforeunload", (event) => unconfirmed && event.preventDefault());
