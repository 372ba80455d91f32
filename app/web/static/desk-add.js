// The dialog that puts pasted text or a file into the inbox.
import { $, api } from "./base.js";

/** `done` is told how many reports were added, and how many were there already. */
export function offerAdding(done) {
  const sending = (request) => async (event) => {
    event.preventDefault();
    const button = event.target.querySelector("button");
    button.disabled = true;
    const { items } = await request().finally(() => (button.disabled = false));
    const added = items.filter((item) => item.status === "queued").length;
    event.target.reset();
    $("add").close();
    done(added, items.length - added);
  };
  $("open-add").onclick = () => $("add").showModal();
  $("paste").onsubmit = sending(() => {
    const pasted = $("pasted").value;
    const texts = $("by-line").checked ? pasted.split("\n").filter((line) => line.trim()) : [pasted];
    return api("/reports", { body: { items: texts.map((text) => ({ text })) } });
  });
  $("upload").onsubmit = sending(() => api("/reports/file", { body: new FormData($("upload")) }));
}
