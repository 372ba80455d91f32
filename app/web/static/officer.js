// What the officers' pages share: the wish to see texts blurred.
import { $ } from "./base.js";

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
