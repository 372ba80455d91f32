// What every page's script shares. Nothing here, or in any page, turns a string into markup.
import { t } from "./language.js";

export const $ = (id) => document.getElementById(id);

/** An element with attributes and children. Strings become text nodes; `onclick` and the like become listeners. */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat().filter((child) => child !== false && child != null));
  return node;
}

export const badge = (text, tone = "") => element("span", { class: `badge ${tone}` }, text);

/** The <option> elements for pairs of value and text. */
export const optionsOf = (pairs, chosen) => pairs.map(([value, text]) => element("option", { value, selected: value === chosen }, text));

/** What the pages call a question of the form. */
export const titleOf = ({ title, key }) => title || key;

export const sleep = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

/** Show a message above the page's content or in the open dialog, or with no argument remove it. */
export function showError(message = "") {
  const place = document.querySelector("dialog[open] [role=alert]") ?? $("error");
  for (const each of [$("error"), ...document.querySelectorAll("dialog [role=alert]")]) {
    each.textContent = each === place ? message : "";
    each.hidden = !each.textContent;
  }
  if (message) place.scrollIntoView({ block: "nearest" });
}

/** A request that failed. `code` and `values` are the API's. */
export class Refused extends Error {
  constructor(status, message, code = "", values = {}) {
    super(message);
    Object.assign(this, { status, code, values });
  }

  /** Whether the service may have carried the request out all the same, or would on another try. */
  get unanswered() {
    const byProxy = this.status >= 400 && this.status < 500;
    return this.status === 503 || (this.code === "no_answer" && !byProxy);
  }
}

const PATIENCE_MILLISECONDS = 60_000; // The service itself gives up on a lock after half of this.

/**
 * The answer's JSON. A body makes it a POST, as JSON unless it is FormData, and a file may take as long as it needs.
 * A failure is shown on the page and thrown as `Refused`. A `quiet` call neither shows nor clears a message.
 */
export async function api(path, options = {}) {
  const { body, method = body ? "POST" : "GET", quiet = false, patience = PATIENCE_MILLISECONDS } = options;
  const headers = { Accept: "application/json", "Replaydesk-Page": `user=${document.documentElement.dataset.user}` };
  const request = { method, headers, body, cache: "no-store" };
  if (!(body instanceof FormData)) {
    Object.assign(request, { body: JSON.stringify(body), signal: AbortSignal.timeout(patience) });
    if (body) headers["Content-Type"] = "application/json";
  }
  const response = await fetch(path, request).catch(() => null);
  if (response?.status === 401) location.assign(`/sign-in?${new URLSearchParams({ ended: 1, to: location.pathname })}`);
  // A connection can break in the middle of an answer, and a proxy's own errors are not JSON.
  const answer = response?.status === 204 ? null : await response?.json().catch(() => undefined);
  const done = response?.ok && answer !== undefined;
  const failure = done ? "" : (answer?.detail ?? t("The service does not answer. Check the connection, then try again."));
  if (!quiet) showError(failure);
  if (!done) throw new Refused(response?.status ?? 0, failure, answer?.code ?? "no_answer", answer?.values);
  return answer;
}

// A refusal is already on the page, so a handler may simply stop at one.
addEventListener("unhandledrejection", (event) => event.reason instanceof Refused && event.preventDefault());

/** Enable the two buttons that turn a list's pages. If the one with the focus is disabled, the other gets the focus. */
export function enablePaging(newer, older, hasNewer, hasOlder) {
  const pressed = document.activeElement;
  [newer.disabled, older.disabled] = [!hasNewer, !hasOlder];
  if ([newer, older].includes(pressed) && pressed.disabled) (pressed === newer ? older : newer).focus();
}
