// With a form, the dashboard has a line for each question. The address says which one the rest of the page is about.
import { $, badge, element } from "./base.js";
import { span } from "./figures.js";
import { number, t } from "./language.js";
import { decimal, forQuestion, refill, table, titleNode } from "./status.js";

// The F1 and the trend are measured on different cases, so a high F1 can stand beside a falling trend.
const HEAD = [t("Question"), t("Answers"), t("Held-out F1"), t("Trend on the latest learned labels")];
const TRENDS = { better: [t("improving"), "good"], steady: [t("steady"), ""], worse: [t("doing worse"), "bad"] };

export const chosenKey = () => new URLSearchParams(location.search).get("question");
export const forgetChoice = () => history.replaceState(null, "", location.pathname);

export function showQuestions({ questions, question: chosen }) {
  $("questions").hidden = $("chosen").hidden = !questions.length;
  $("transparency").href = forQuestion("/metrics/transparency.csv", questions.length ? chosen : null);
  if (!questions.length) return;
  refill($("questions"), [questions, chosen], () =>
    table(HEAD, questions.map((each) => line(each, each.key === chosen)), 1));
  refill($("chosen"), questions.find(({ key }) => key === chosen), titleNode);
}

function line(question, isChosen) {
  const { key, answers, macro_f1: f1, macro_f1_interval: interval, trend, alert, retired } = question;
  const link = element("a", { id: `question-${key}`, href: forQuestion(location.pathname, key), "aria-current": isChosen && "true" }, titleNode(question));
  return [
    element("span", {}, link, " ", alert && badge(t("fell sharply"), "bad"), " ", retired && badge(t("retired"))),
    number(answers),
    f1 == null ? null : element("span", {}, decimal(f1), " ", interval && element("span", { class: "muted small" }, `(${span(interval)})`)),
    trend && badge(...TRENDS[trend.verdict]),
  ];
}

/** `changed` is called when a line is chosen, and when the browser's history leads to another. */
export function onChoice(changed) {
  addEventListener("popstate", changed);
  $("questions").addEventListener("click", (event) => {
    const link = event.target.closest("tr")?.querySelector("a");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return; // Those open it elsewhere.
    event.preventDefault();
    if (link.href !== location.href) history.pushState(null, "", link.href);
    changed();
  });
}
