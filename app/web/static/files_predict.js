// Sends a file to be predicted, and saves what comes back.
import { $, api, element } from "./base.js";
import { fieldsOf, showOutcome, unfoldRemedies } from "./file_form.js";
import { t } from "./language.js";

const form = $("predict");
let saved = ""; // The address of the last file. The browser may still be reading it, so it lasts until the next one.

function save(base64, name) {
  const characters = atob(base64);
  const bytes = new Uint8Array(characters.length).map((_, place) => characters.charCodeAt(place));
  URL.revokeObjectURL(saved);
  saved = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  element("a", { href: saved, download: name }).click();
}

function setBusy(busy) {
  for (const button of form.querySelectorAll("button")) button.disabled = busy;
}

form.onsubmit = async (event) => {
  event.preventDefault();
  const format = event.submitter.value;
  setBusy(true);
  showOutcome($("predicted"), "", t("Predicting…"));
  try {
    const body = await fieldsOf(form);
    body.set("format", format);
    const { file, notes } = await api("/predict/file", { body, quiet: true });
    const stem = body.get("file").name.replace(/(\.\w+)?(\.gz)?$/i, "");
    save(file, `${t("{name}-predicted", { name: stem })}.${format}`);
    showOutcome($("predicted"), "good", notes[0], notes.slice(1));
  } catch (refusal) {
    unfoldRemedies(form, refusal.message);
    showOutcome($("predicted"), "bad", refusal.message);
  }
  setBusy(false);
  $("predicted").scrollIntoView({ block: "nearest" });
};
