// What every page's script shares. Nothing here, or in any page, turns a string into markup.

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

/** Show a message above the page's content or in the open dialog, or with no argument remove it. */
export function showError(message = "") {
  const place = document.querySelector("dialog[open] [role=alert]") ?? $("error");
  place.textContent = message;
  place.hidden = !message;
}

export class Refused extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * The answer's JSON. A body makes it a POST, as JSON unless it is FormData.
 * A failure is shown on the page and thrown as `Refused`. A `quiet` call neither shows nor clears a message.
 */
export async function api(path, { body, method = body ? "POST" : "GET", quiet = false, keepalive = false } = {}) {
  const headers = { Accept: "application/json" };
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(path, { method, headers, body, keepalive, cache: "no-store" }).catch(() => null);
  if (response?.status === 401) location.assign("/sign-in");
  const answer = await response?.json().catch(() => null);
  const failure = response?.ok ? "" : (answer?.detail ?? $("error").dataset.offline);
  if (!quiet) showError(failure);
  if (failure) throw new Refused(response?.status ?? 0, failure);
  return answer;
}

// A refusal is already on the page, so a handler may simply stop at one.
addEventListener("unhandledrejection", (event) => event.reason instanceof Refused && event.preventDefault());

const language = document.documentElement.lang;
export const number = (value) => value.toLocaleString(language);
export const percent = (share) => share.toLocaleString(language, { style: "percent" });
export const moment = (iso) => new Date(iso).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });
