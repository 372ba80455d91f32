// The admin page's webhooks: the addresses, a new one's secret, and the recent deliveries.
import { acting, ask, call, post, refreshPage } from "./asking.js";
import { $, badge, element } from "./base.js";
import { moment, plural, t } from "./language.js";
import { name, refill, table } from "./status.js";

const RECENT = 30;
const STATES = { waiting: [t("Still to be delivered"), "warn"], delivered: [t("Delivered"), "good"], abandoned: [t("Given up"), "bad"] };
const FAILURES = {
  timeout: t("No answer in time"),
  unreachable: t("No connection"),
  tls: t("Certificate or encryption not accepted"),
  broken: t("The connection broke"),
};

const titleOf = (id) => t("Webhook {id}", { id: `${id}` });
const button = (id, text, label, onclick, look = "") => element("button", { id, class: look, "aria-label": `${text} (${label})`, onclick }, text);

let readings = 0;
let shown = 0; // The newest reading that is on the page. On a poor connection an older one can arrive after it.

export async function showWebhooks() {
  const [reading, state] = [++readings, $("delivery-state").value];
  const { items } = await call("/webhooks");
  const recent = items.length ? (await call(`/webhooks/deliveries?limit=${RECENT}${state && `&state=${state}`}`)).items : [];
  if (reading < shown) return;
  shown = reading;
  refill($("webhook-notices"), items.some(trouble), (failing) =>
    failing && element("p", { class: "notice bad" }, element("a", { href: "#webhooks" }, t("A webhook's messages are not arriving."))));
  refill($("webhook-list"), items, (all) => all.map(address));
  $("recent-deliveries").hidden = !items.length;
  refill($("deliveries"), recent, deliveryTable);
}

$("delivery-state").onchange = refreshPage;

function trouble({ disabled_at, failing_since }) {
  if (disabled_at) return t("Disabled on {time}, because the receiver answered 410 (Gone) or a backup was restored.", { time: moment(disabled_at) });
  return failing_since && t("Failing since {time}. It is tried again by itself.", { time: moment(failing_since) });
}

function address(webhook) {
  const { id, url, disabled_at, waiting } = webhook;
  const [title, warning] = [titleOf(id), trouble(webhook)];
  const backlog = waiting ? plural("{count} message waits.", "{count} messages wait.", waiting) : "";
  return element("li", {},
    element("p", {}, element("strong", {}, title), " ", name(url)),
    warning ? element("p", { class: "notice bad" }, `${warning} ${backlog}`) : Boolean(backlog) && element("p", { class: "muted small" }, backlog),
    element("div", { class: "row" },
      disabled_at ? button(`enable-webhook-${id}`, t("Enable"), title, enable(id)) : button(`test-webhook-${id}`, t("Send a test"), title, test(id)),
      button(`delete-webhook-${id}`, t("Delete…"), title, remove(webhook), "danger")));
}

function result({ state, attempts, status, failure }) {
  const last = FAILURES[failure] ?? t("Status {status}", { status: `${status}` });
  const detail = attempts > 0 && plural("{last}, {count} attempt", "{last}, {count} attempts", attempts, { last });
  return element("span", {}, badge(...STATES[state]), " ", element("span", { class: "muted small" }, detail));
}

function deliveryTable(deliveries) {
  const row = (each) => {
    const { type, data } = each.payload;
    const again = button(`resend-${each.id}`, t("Send again"), [type, data.id].filter(Boolean).join(" "), resend(each.id), "quiet");
    return [moment(each.created_at), titleOf(each.webhook_id), element("span", {}, type, data.id && name(data.id)), result(each), again];
  };
  if (!deliveries.length) return element("p", { class: "muted" }, t("No deliveries."));
  return table([t("When"), t("Receiver"), t("Message"), t("Result"), t("Action")], deliveries.map(row));
}

let secretOf; // The id of the address whose secret is on the page.

function showSecret({ id, secret = "" } = {}) {
  secretOf = id;
  $("secret").value = secret;
  $("secret-title").textContent = t("Secret of webhook {id}", { id: `${id}` });
  $("new-secret").hidden = !secret;
}

$("add-webhook").onsubmit = acting(async ({ url }) => {
  showSecret(await post("/webhooks", { url }));
  $("secret").select();
  $("secret").focus();
  return t("Added the address. It gets the outcomes from now on.");
});

$("copy-secret").onclick = acting(async () => {
  $("secret").select();
  // Over plain http a browser has no clipboard for scripts, and elsewhere it may refuse.
  const copied = await navigator.clipboard?.writeText($("secret").value).then(() => true, () => false);
  return copied ? t("Copied the secret.") : t("The secret is selected. Copy it with the keyboard or the menu.");
});

$("hide-secret").onclick = () => {
  showSecret();
  $("add-webhook").elements.url.focus();
};

const test = (id) => acting(async () => {
  await post(`/webhooks/${id}/test`);
  return t("Queued a test message. The deliveries show its result.");
});

const enable = (id) => acting(async () => {
  await post(`/webhooks/${id}/enable`);
  return t("Enabled the webhook.");
});

const resend = (id) => acting(async () => {
  await post(`/webhooks/deliveries/${id}/resend`);
  return t("Queued the message again.");
});

const remove = ({ id, url, waiting }) => acting(async () => {
  await ask(t("Delete webhook {id}?", { id: `${id}` }), [
    t("Nothing more is sent to {url}, and its secret is gone.", { url: name(url) }),
    waiting && plural("{count} waiting message is dropped.", "{count} waiting messages are dropped.", waiting),
    t("This cannot be undone."),
  ], t("Delete"));
  await call(`/webhooks/${id}`, { method: "DELETE" }).catch((error) => {
    if (error.code !== "unknown_webhook") throw error; // An earlier try got through, though its answer did not.
  });
  if (secretOf === id) showSecret();
  return t("Deleted the webhook.");
});
