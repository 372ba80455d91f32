// What the dashboard and the admin page share: following /metrics, and saying what state the service is in.
import { $, Refused, element } from "./base.js";
import { number } from "./language.js";

const REFRESH_MILLISECONDS = 3000;
const filledWith = new WeakMap();

export const name = (text) => element("bdi", {}, text);
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const decimal = (value, digits = 2) => value.toFixed(digits).replace(/^-(?=[0.]+$)/, "").replace("-", "−");

/** Fill a container anew if its data changed. An element with an id keeps the focus. */
export function refill(container, data, build) {
  const key = JSON.stringify(data);
  if (filledWith.get(container) === key) return;
  filledWith.set(container, key);
  const focused = container.contains(document.activeElement) && document.activeElement.id;
  container.replaceChildren(...[build(data)].flat().filter(Boolean));
  if (focused) $(focused)?.focus({ preventScroll: true });
}

/** Each row's first cell names it. `numbers` is the column from which on the cells are figures. */
export function table(head, rows, numbers = head.length) {
  const cell = (tag, scope, column, value) => element(tag, { scope, class: column >= numbers && "number" }, value ?? "–");
  const line = (row) => row.map((value, column) => (column ? cell("td", null, column, value) : cell("th", "row", 0, value)));
  return element("table", {},
    element("thead", {}, element("tr", {}, head.map((title, column) => cell("th", "col", column, title)))),
    element("tbody", {}, rows.map((row) => element("tr", {}, line(row)))));
}

/** Call `refresh` now and then every few seconds while `wanted` and in view. A failure stands until the next success. */
export async function follow(refresh, wanted = () => true) {
  const stale = element("p", { class: "notice bad", role: "alert", hidden: true });
  $("notices").before(stale);
  for (let first = true; ; first = false) {
    try {
      if (first || (wanted() && !document.hidden)) {
        await refresh();
        stale.hidden = true;
      }
    } catch (error) {
      if (!(error instanceof Refused)) reportError(error);
      refill(stale, error.message, (message) => `This page may be out of date. ${message}`);
      stale.hidden = false;
    }
    await new Promise((resume) => setTimeout(resume, REFRESH_MILLISECONDS));
  }
}

export function showState(metrics) {
  const badge = ([text, tone]) => element("span", { class: `badge ${tone}` }, text);
  const serving = [`Version ${metrics.model_version}`, metrics.rolled_back ? "warn" : ""];
  refill($("state"), [learning(metrics.trainer), serving, [`Preset ${metrics.preset}`, ""]], (all) => all.map(badge));
  const notice = ([tone, title, text]) => element("p", { class: `notice ${tone}` }, element("strong", {}, title), " ", text);
  refill($("notices"), notices(metrics).filter(Boolean), (all) => all.map(notice));
}

export function versionCells(version) {
  const serving = version.serving && element("span", { class: "badge good" }, "serving");
  return [element("span", {}, `${version.version} `, serving), name(version.ends_periods.join(", ")), version.preset];
}

function learning({ alive, error, rebuilding, paused }) {
  if (!alive) return ["No trainer", "bad"];
  if (error) return ["Failing", "bad"];
  if (rebuilding) return ["Rebuilding", "warn"];
  return paused ? ["Paused", "warn"] : ["Learning", "good"];
}

function notices({ alert, trainer, erasures_pending, rolled_back, model_version }) {
  return [
    alert && ["bad", "Held-out F1 fell sharply.",
      `Version ${alert.version} scores ${decimal(alert.f1)} where version ${alert.baseline_version} scores ` +
      `${decimal(alert.baseline_f1)} on the same labels. An administrator can roll back to version ` +
      `${alert.baseline_version} and withdraw the labels that caused it.`],
    !trainer.alive && ["bad", "No trainer is running.", "Labels are stored, and are learned once one is started."],
    trainer.error && ["bad", "Training failed and is being retried.", trainer.error],
    trainer.rebuild_error && ["warn", "The last rebuild was given up, and the old model stays.", trainer.rebuild_error],
    rolled_back && ["warn", `Rolled back to version ${model_version}.`,
      "Learning goes on behind it, and the scores describe the latest version."],
    trainer.paused && ["warn", "Learning is paused.", "Labels wait in the queue until it is resumed."],
    trainer.rebuilding && ["", "The model is being rebuilt.", "The old one serves meanwhile."],
    erasures_pending && ["", `${count(erasures_pending, "erasure")} pending.`, "The model and the files are being cleared."],
    trainer.notice && ["", "The trainer recovered.", trainer.notice],
  ];
}
