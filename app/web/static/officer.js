// What the officers' pages share.
import { $ } from "./base.js";

/** crypto.randomUUID exists only under HTTPS. */
export const randomId = () => [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

/** Tie the checkbox #blur to the browser's memory of it. */
export function rememberBlur(changed) {
  $("blur").checked = localStorage.getItem("blur") === "true";
  $("blur").addEventListener("change", () => {
    localStorage.setItem("blur", $("blur").checked);
    changed();
  });
}

/** Hide a text from the eye and from a screen reader alike, or show it. */
export function veil(node, veiled) {
  node.classList.toggle("veiled", veiled);
  node.inert = veiled;
}
