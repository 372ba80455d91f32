// The audit log, on the admin page and on a page of its own.
import { acting, call } from "./asking.js";
import { $, element, enablePaging } from "./base.js";
import { moment, t } from "./language.js";
import { name, refill, table } from "./status.js";

const AUDIT_PAGE = 50;
let auditStarts = []; // The id before which each older page begins.

export async function showAuditLog(starts = auditStarts) {
  const [before, shown] = [starts.length ? `&before=${starts.at(-1)}` : "", auditStarts];
  const { items } = await call(`/audit?limit=${AUDIT_PAGE + 1}${before}`);
  if (shown !== auditStarts) return; // The reader has turned the page meanwhile.
  const page = items.slice(0, AUDIT_PAGE);
  const row = (entry) => [moment(entry.at), name(entry.actor), entry.action, name(entry.subject)];
  refill($("audit"), page, () => (page.length ? table([t("When"), t("Who"), t("Action"), t("Subject")], page.map(row)) : element("p", { class: "muted" }, t("Nothing yet."))));
  const skipped = starts.length * AUDIT_PAGE;
  refill($("audit-range"), { first: skipped + 1, last: skipped + page.length }, (range) => page.length && t("Entries {first} to {last}", range));
  const turn = (to) => acting(async () => {
    await showAuditLog(to);
    $("audit").scrollTo(0, 0);
  });
  auditStarts = starts;
  $("newer").onclick = turn(starts.slice(0, -1));
  $("older").onclick = turn([...starts, page.at(-1)?.id]);
  enablePaging($("newer"), $("older"), starts.length > 0, items.length > AUDIT_PAGE);
}
