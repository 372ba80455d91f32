// How the desk draws a report and the state of the work. desk.js says when.
import { $, element } from "./base.js";
import { moment, number, percent, plural, t } from "./language.js";
import { veil } from "./officer.js";

const badge = (label) => element("bdi", { class: "badge" }, label);

export function drawReport(report, { keepScroll = false } = {}) {
  const suggestion = report?.suggestion;
  $("report").hidden = !report;
  $("report").dataset.id = report?.id ?? "";
  $("accept").disabled = !suggestion;
  $("skip").disabled = !report;
  $("text").replaceChildren(...(report ? marked(report.text, suggestion?.words ?? []) : []));
  if (!keepScroll) $("text").scrollTop = 0;
  drawWords(suggestion?.words ?? []);
  drawSimilar(report?.precedents?.similar ?? []);
  if (!report) return;
  $("empty").hidden = true;
  drawSuggestion(report);
  drawBefore(report);
  const link = report.link ? [element("bdi", { class: "sensitive" }, report.link)] : [];
  $("source").replaceChildren(element("bdi", {}, moment(report.received_at)), element("bdi", {}, report.id), ...link);
}

export function drawEmpty(title, hint, resumable) {
  drawReport(null);
  $("empty").hidden = false;
  $("empty-title").textContent = title;
  $("empty-hint").textContent = hint;
  $("resume").hidden = !resumable;
}

export function drawBusy(busy) {
  $("work").setAttribute("aria-busy", busy);
}

/** The report and the similar cases alike. Each is then uncovered on its own. */
export function drawBlur(blurred) {
  drawVeil(blurred);
  for (const item of $("similar").children) veilCase(item, blurred);
}

function veilCase(item, veiled) {
  veil(item.querySelector(".reported"), veiled);
  item.querySelector("button").hidden = !veiled;
}

/** The report's text, its link and its words. */
export function drawVeil(veiled) {
  for (const node of document.querySelectorAll(".sensitive")) veil(node, veiled);
  $("read").hidden = !veiled;
}

export function drawClasses(classes, fixed, suggested, decide) {
  const button = ({ name, key }) =>
    element(
      "button",
      { class: name === suggested && "suggested", "aria-keyshortcuts": key, onclick: () => decide(name) },
      key && element("kbd", {}, key.toUpperCase()),
      element("bdi", {}, name),
    );
  $("classes").replaceChildren(...classes.map(button));
  $("classes").hidden = !classes.length;
  $("class-names").replaceChildren(...classes.map(({ name }) => element("option", { value: name })));
  const wording = fixed ? t("Find a class") : t("Find or add a class");
  $("other-label").textContent = classes.length ? wording : t("Name the first class");
}

/** An option's value is the order, and after a colon the class. */
export function drawOrders(classes, chosen) {
  const likely = classes.map(({ name: label }) => [`likely:${label}`, t("Most likely {label}", { label })]);
  const orders = [["oldest", t("Oldest first")], ["uncertain", t("Most uncertain first")], ...likely];
  $("order").replaceChildren(...orders.map(([value, name]) => element("option", { value, selected: value === chosen }, name)));
}

export function drawOverview({ waiting, ranked, pending, update_every, paused, model_version }) {
  $("waiting").textContent = number(waiting);
  $("version").textContent = number(model_version);
  Object.assign($("progress"), { max: update_every, value: pending });
  const count = update_every - pending;
  const until = count > 0
    ? plural("{count} label until the next update", "{count} labels until the next update", count)
    : plural("{count} label waits to be learned", "{count} labels wait to be learned", pending);
  $("until-update").textContent = paused ? t("Learning is paused") : until;
  $("unranked").hidden = $("order").value === "oldest" || ranked >= waiting;
  $("unranked").textContent = t("Not yet scored, and so last in this order: {count}", { count: waiting - ranked });
}

function drawSuggestion({ suggestion, blind }) {
  $("suggestion").classList.toggle("none", !suggestion);
  if (!suggestion) {
    const reason = blind
      ? t("Some reports come without one, to measure how much suggestions sway decisions.")
      : t("The model has learned nothing yet.");
    $("suggestion").replaceChildren(element("strong", {}, t("No suggestion")), element("span", { class: "small" }, reason));
    return;
  }
  $("suggestion").replaceChildren(
    element("span", { class: "small" }, t("Suggestion")),
    element("strong", {}, element("bdi", {}, suggestion.label)),
    element(
      "span",
      { class: "row end" },
      suggestion.uncertain && element("span", { class: "badge warn", title: t("Suggestions this confident have not yet proved reliable.") }, t("check closely")),
      t("{share} confidence", { share: percent(Math.min(suggestion.confidence, 0.99)) }), // Never rounded up to certainty.
    ),
  );
}

function drawBefore({ decided_before, precedents }) {
  const labels = (precedents?.same_text ?? []).map(({ label, cases, decided_at }) =>
    element("span", {}, " ", badge(label), ` ${number(cases)}×, ${moment(decided_at)}`),
  );
  $("before").hidden = !decided_before;
  $("before").replaceChildren(t("The same text was decided before."), ...labels);
}

function drawWords(words) {
  const line = (title, kind) => {
    const own = words.filter((word) => side(word) === kind).map(({ word }) => element("mark", { class: kind, dir: "auto" }, word));
    return own.length ? [element("span", { class: "muted small" }, title), element("span", { class: "marks" }, own)] : [];
  };
  $("words-card").hidden = !words.length;
  $("words").replaceChildren(...line(t("For"), "for"), ...line(t("Against"), "against"));
}

function drawSimilar(cases) {
  const item = ({ text, label, similarity }) =>
    element(
      "li",
      {},
      element("div", { class: "row" }, badge(label), element("span", { class: "muted end" }, t("{share} alike", { share: percent(similarity) }))),
      element("p", { class: "reported clamped", dir: "auto", tabindex: 0 }, text),
      element("button", { class: "quiet", onclick: ({ target }) => veilCase(target.closest("li"), false) }, t("Read this case")),
    );
  $("similar-card").hidden = !cases.length;
  $("similar").replaceChildren(...cases.map(item));
  for (const each of $("similar").children) veilCase(each, $("blur").checked);
}

const side = (word) => (word.weight > 0 ? "for" : "against");

/** The text as nodes, with the words marked. Spans count code points, as Python does. */
function marked(text, words) {
  const points = [...text];
  const spans = words.flatMap((word) => word.spans.map((span) => [...span, side(word)])).sort((a, b) => a[0] - b[0]);
  const nodes = [];
  let done = 0;
  for (const [start, end, kind] of spans) {
    nodes.push(points.slice(done, start).join(""), element("mark", { class: kind }, points.slice(start, end).join("")));
    done = end;
  }
  return [...nodes, points.slice(done).join("")];
}
