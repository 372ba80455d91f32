// What the forms that take a file have in common.
import { Refused, element } from "./base.js";
import { t } from "./language.js";

/** The form's fields without the empty ones, which leave the choice to the file. */
export async function fieldsOf(form) {
  const fields = new FormData();
  for (const [name, value] of new FormData(form)) if (value !== "") fields.append(name, value);
  const input = form.elements.file;
  const [file] = input.files;
  try {
    fields.set("file", new File([await file.arrayBuffer()], file.name));
  } catch {
    // A browser no longer lets a page read a file that was saved after it was chosen.
    input.value = "";
    input.focus();
    const message = t("The file has changed since you chose it. Choose it again; your other choices are kept.");
    throw new Refused(0, message, "file_changed");
  }
  return fields;
}

export const listed = (notes) => notes.map((note) => element("li", {}, note));

/** Fill a form's notice. `kind` is "good", "bad" or empty. */
export function showOutcome(notice, kind, text, notes = []) {
  notice.className = `notice lines outcome ${kind}`;
  notice.replaceChildren(element("p", {}, text), ...(notes.length ? [element("ul", {}, listed(notes))] : []));
  notice.hidden = false;
}

/** Unfold the form's options if a message names one of them. */
export function unfoldRemedies(form, message) {
  const folded = form.querySelector("details");
  const captions = [...folded.querySelectorAll("label")].map((label) => label.firstChild.textContent.trim());
  if (captions.some((caption) => caption && message.includes(caption))) folded.open = true;
}
