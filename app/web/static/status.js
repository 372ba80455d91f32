// What the dashboard and the admin page share: following /metrics, and saying what state the service is in.
import { $, Refused, badge, element, sleep, titleOf } from "./base.js";
import { locale, moment, number, percent, plural, sentences, t } from "./language.js";

const REFRESH_MILLISECONDS = 3000;
const filledWith = new WeakMap();

export const name = (text) => element("bdi", {}, text);
export const titledNotice = (tone, title, text) => element("p", { class: `notice ${tone}` }, element("strong", {}, title), " ", text);
export const titleNode = (question) => name(titleOf(question));
export const kindOf = ({ questions, question }) => questions.find(({ key }) => key === question)?.kind ?? "one";
/** The address for one question of the form. Without a key it means the first. */
export const forQuestion = (path, key) => (key ? `${path}${path.includes("?") ? "&" : "?"}question=${encodeURIComponent(key)}` : path);
export const decimal = formatter(2);
export const fineDecimal = formatter(3);
export const signedDecimal = formatter(3, "exceptZero");
export const VERSION_HEAD = [t("Version"), t("Ends the period"), t("Preset"), t("Published"), t("Updates")];

/** Writes numbers with so many decimal places, in the reader's way. What rounds to zero has no sign. */
function formatter(places, signDisplay = "negative") {
  const { format } = new Intl.NumberFormat(locale, { minimumFractionDigits: places, maximumFractionDigits: places, signDisplay });
  return (value) => format(value).replace("-", "−");
}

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
      refill(stale, error.message, (message) => t("This page may be out of date. {reason}", { reason: message }));
      stale.hidden = false;
    }
    await sleep(REFRESH_MILLISECONDS);
  }
}

export function showState(metrics) {
  const serving = [t("Version {version}", { version: `${metrics.model_version}` }), metrics.rolled_back ? "warn" : ""];
  refill($("state"), [learning(metrics.trainer), serving, [t("Preset {preset}", metrics), ""]], (all) => all.map((each) => badge(...each)));
  refill($("notices"), notices(metrics).filter(Boolean), (all) => all.map((each) => titledNotice(...each)));
}

export function versionCells(version) {
  const serving = version.serving && badge(t("serving"), "good");
  const latest = version.latest && !version.serving && badge(t("latest"));
  return [element("span", {}, `${version.version} `, serving, latest), name(version.ends_periods.join(", ")), version.preset,
    moment(version.created_at), number(version.updates)];
}

function learning({ alive, error, rebuilding, paused }) {
  if (!alive) return [t("No trainer"), "bad"];
  if (error) return [t("Failing"), "bad"];
  if (rebuilding) return [t("Rebuilding"), "warn"];
  return paused ? [t("Paused"), "warn"] : [t("Learning is on"), "good"];
}

function fall({ version, f1, baseline_version, baseline_f1, can_roll_back }, served) {
  const baseline = `${baseline_version}`;
  const scores = t("Version {version} scores {f1} where version {baseline} scores {earlier} on the same labels.",
    { version: `${version}`, f1: decimal(f1), baseline, earlier: decimal(baseline_f1) });
  const withdraw = t("An administrator can withdraw the labels that caused it.");
  if (!can_roll_back) return `${scores} ${t("Version {baseline} is no longer kept.", { baseline })} ${withdraw}`;
  if (baseline_version === served) return `${scores} ${withdraw}`;
  return `${scores} ${t("An administrator can roll back to version {baseline} and withdraw the labels that caused it.", { baseline })}`;
}

function rollback(resuming, paused) {
  if (resuming) return t("The rollback ends by itself once the withdrawn labels are unlearned.");
  return paused ? t("The scores describe the latest version.") : t("Learning goes on behind it, and the scores describe the latest version.");
}

function rebuild({ rebuild_progress, paused }, rolledBack) {
  const progress = rebuild_progress == null ? t("It has yet to begin.") : t("{share} is done.", { share: percent(rebuild_progress) });
  return paused || rolledBack ? progress : `${progress} ${t("Meanwhile the current model serves and goes on learning.")}`;
}

/** The notices that F1 fell sharply, for all questions and not only the one that the page shows. */
function alerts({ alert, questions, model_version }) {
  if (!questions.length) return [alert && ["bad", t("Held-out F1 fell sharply."), fall(alert, model_version)]];
  return questions.map(({ key, title, alert }) =>
    alert && ["bad", t("Held-out F1 fell sharply for “{question}”.", { question: title || key }), fall(alert, model_version)]);
}

/** Says whose labels raised the alert, as far as the reader may know, and the counts. */
export function finding({ source_alert: alert, questions }) {
  const question = questions.find(({ key }) => key === alert.question);
  const officer = alert.officer ? t("They are from the officer “{officer}”.", alert) : t("They are from one officer.");
  return sentences(
    t("{contradictions} of {labels} labels contradict the predictions, where about {expected} were expected to.",
      { contradictions: alert.contradictions, labels: alert.labels, expected: Math.round(alert.expected) }),
    alert.import_id ? t("They are from import {id}.", { id: `${alert.import_id}` }) : officer,
    question && t("They answer the question “{question}”.", { question: titleOf(question) }),
  );
}

function notices(metrics) {
  const { trainer, erasures_pending, rolled_back, resuming, model_version } = metrics;
  return [
    metrics.source_alert && ["bad", t("Some labels may be wrong."),
      $("finding") ? "" : `${finding(metrics)} ${t("The admin page offers a remedy.")}`], // That page has a part for it.
    ...alerts(metrics),
    !trainer.alive && ["bad", t("No trainer is running."), t("Labels are stored, and are learned once one is started.")],
    trainer.error && ["bad", t("Training failed and is being retried."), trainer.error],
    trainer.rebuild_error && ["warn", t("The last rebuild was given up, and the old model stays."), trainer.rebuild_error],
    rolled_back && ["warn", t("Rolled back to version {version}.", { version: `${model_version}` }),
      rollback(resuming, trainer.paused)],
    trainer.paused && ["warn", t("Learning is paused."), t("Labels wait in the queue until it is resumed.")],
    trainer.rebuilding && ["", t("The model is being rebuilt."), rebuild(trainer, rolled_back)],
    erasures_pending && ["", plural("{count} erasure pending.", "{count} erasures pending.", erasures_pending),
      t("The model and the files are being cleared.")],
    trainer.notice && ["", t("The trainer recovered."), trainer.notice],
  ];
}
