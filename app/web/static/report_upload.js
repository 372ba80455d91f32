// Sends the form of report_upload.html.
import { $, api, showError } from "./base.js";
import { fieldsOf, unfoldRemedies } from "./file_form.js";

/** The answer of POST /reports/file, with its `notes`. A failure is shown and thrown, as by `api`. Safe to repeat. */
export async function uploadReports(automate) {
  try {
    const body = await fieldsOf($("upload"));
    if (automate) body.set("automate", "true");
    return await api("/reports/file", { body });
  } catch (refusal) {
    unfoldRemedies($("upload"), refusal.message);
    showError(refusal.message);
    throw refusal;
  }
}
