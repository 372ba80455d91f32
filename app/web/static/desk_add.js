// The dialog that puts pasted text or a file into the inbox.
import { $ } from "./base.js";
import { plural, t } from "./language.js";
import { randomId } from "./officer.js";
import { uploadReports } from "./report_upload.js";
import { save, say } from "./saving.js";

/** `done` is told in words what was added. */
export function offerAdding(done) {
  let busy = false;
  // What was typed during a request would be cleared with its answer.
  const lock = (locked) => (busy = $("pasted").readOnly = locked);
  const sending = (request) => async (event) => {
    event.preventDefault();
    if (busy) return;
    lock(true);
    const automate = Boolean($("automate")?.checked);
    const { added, known, automatic, notes = [] } = await request(automate).finally(() => lock(false));
    const outcome = automate
      ? t("Added: {added}, of them decided automatically: {automatic}. Already there: {known}.", { added, automatic, known })
      : t("Added: {added}. Already there: {known}.", { added, known });
    event.target.reset();
    if (automate) $("automate").checked = false;
    say($("adding"), "saved", [outcome, ...notes].join("\n"));
    if (!notes.length) $("add").close();
    done(outcome);
  };
  $("open-add").onclick = () => {
    if (!busy) say($("adding"), "", "");
    $("add").showModal();
  };
  $("pasted").onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("paste").requestSubmit();
  };
  $("paste").onsubmit = sending(paste);
  $("upload").onsubmit = sending(upload);
}

/** Each report gets its id here, so that sending the request again adds nothing. */
async function paste(automate) {
  const pasted = $("pasted").value;
  const texts = $("by-line").checked ? pasted.split("\n").filter((line) => line.trim()) : [pasted];
  const items = texts.map((text) => ({ id: randomId(), text, automate }));
  const receipts = await save($("adding"), plural("{count} report", "{count} reports", items.length), "/reports", { items });
  // Not by status: after a lost answer each is a duplicate, but an automatic one still has its label.
  return { added: items.length, known: 0, automatic: receipts.items.filter(({ label }) => label).length };
}

async function upload(automate) {
  say($("adding"), "saving", t("Reading the file…"));
  const { items, notes } = await uploadReports(automate).catch((refusal) => {
    say($("adding"), "failed", refusal.unanswered ? t("Not confirmed. Sending the file again adds nothing twice.") : t("Nothing was added."));
    throw refusal;
  });
  const [known, automatic] = ["duplicate", "automatic"].map((status) => items.filter((item) => item.status === status).length);
  return { added: items.length - known, known, automatic, notes };
}
