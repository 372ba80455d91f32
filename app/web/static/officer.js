// What the officers' pages share.
import { $ } from "./base.js";

/** crypto.randomUUID exists only under HTTPS. */
export const randomId = () => [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");

/** Tie a checkbox to the browser's memory of whether to blur texts. If a page has several, they change together. */
export function rememberBlur(changed, box = $("blur")) {
  box.checked = localStorage.getItem("blur") === "true";
  box.addEventListener("change", () => {
    localStorage.setItem("blur", box.checked);
    dispatchEvent(new CustomEvent("blurchosen", { detail: box.checked }));
  });
  addEventListener("blurchosen", ({ detail }) => {
    box.checked = detail;
    changed();
  });
}

/** Hide a text from the eye and from a screen reader alike, or show it. */
export function veil(node, veiled) {
  node.classList.toggle("veiled", veiled);
  node.inert = veiled;
}
