// With a form: which columns of a file answer each question, and the answers that its first rows then give.
import { $, element, titleOf } from "./base.js";
import { t } from "./language.js";

const NONE = "none";
const PER_CLASS = ",";

/** One question's list of columns, and a box for each column in case every class has its own. */
class Chooser {
  constructor(question, columns, changed) {
    this.node = $("question").content.firstElementChild.cloneNode(true);
    this.list = this.node.querySelector("select");
    this.group = this.node.querySelector("[role=group]");
    this.columns = columns;
    // A name that would read as something else is given by its number.
    this.values = columns.map((name, index) => (/,|^none$/i.test(name) ? String(index + 1) : name));
    this.boxes = this.values.map((value) => element("input", { type: "checkbox", value }));
    this.node.querySelector("bdi").textContent = this.group.ariaLabel = titleOf(question);
    this.list.append(
      element("option", { value: NONE }, t("None")),
      ...columns.map((name, index) => element("option", { value: this.values[index] }, name)),
      element("option", { value: PER_CLASS }, t("A column for each class")),
    );
    this.group.append(...this.boxes.map((box, index) => element("label", { class: "check" }, box, element("bdi", {}, columns[index]))));
    this.node.oninput = () => {
      this.group.hidden = this.list.value !== PER_CLASS;
      changed(this.choice);
    };
  }

  /** As --answer takes it. The last comma marks even a single column as one class's. */
  get choice() {
    if (this.list.value !== PER_CLASS) return this.list.value;
    return this.boxes.map((box) => (box.checked ? `${box.value},` : "")).join("") || NONE;
  }

  show({ columns, column_per_class }) {
    if (this.list.value === PER_CLASS && !columns.length) return; // The user has yet to tick one.
    this.list.value = column_per_class ? PER_CLASS : (this.values[this.columns.indexOf(columns[0])] ?? NONE);
    this.boxes.forEach((box, index) => (box.checked = column_per_class && columns.includes(this.columns[index])));
    this.group.hidden = !column_per_class;
  }
}

function answerCell(answer) {
  if (answer === null) return element("td", { class: "muted" }, t("unanswered"));
  const names = [answer].flat().map((name) => element("bdi", { class: "badge" }, name));
  return element("td", {}, names.length ? element("div", { class: "row" }, names) : element("i", {}, t("none")));
}

export class AnswerColumns {
  #picked = new Map(); // By key, what the user chose. The file decides for the other questions.
  #choosers = new Map();
  #layout = "";
  #found = null;

  constructor(changed) {
    this.changed = changed;
  }

  picked() {
    return [...this.#picked].map(([key, choice]) => `${key}=${choice}`);
  }

  shown() {
    return [...this.#choosers].map(([key, chooser]) => `${key}=${chooser.choice}`);
  }

  forget() {
    this.#picked.clear();
    this.#layout = "";
  }

  clear() {
    this.draw({ columns: [], rows: [], questions: [] });
  }

  /** The controls stay while the columns do, so that the one in use keeps the focus. */
  draw(found) {
    const { columns, questions = [] } = (this.#found = found);
    const layout = JSON.stringify([columns, questions.map(({ key }) => key)]);
    if (layout !== this.#layout) {
      this.#layout = layout;
      this.#choosers = new Map(questions.map((each) => [each.key, new Chooser(each, columns, (choice) => this.#pick(each.key, choice))]));
      $("questions").replaceChildren(...[...this.#choosers.values()].map(({ node }) => node));
    }
    for (const question of questions) this.#choosers.get(question.key).show(question);
    this.drawRows();
  }

  drawRows() {
    const { columns, rows, questions = [] } = this.#found;
    const read = questions.filter((question) => question.columns.length || question.answers.some((answer) => answer !== null));
    const text = columns.indexOf($("text_column").value);
    const titles = [t("Text"), ...read.map(titleOf)];
    const row = (cells, index) =>
      element(
        "tr",
        {},
        element("td", {}, element("p", { class: "reported clamped", dir: "auto" }, cells[text])),
        read.map(({ answers }) => answerCell(answers[index])),
      );
    $("answer-titles").replaceChildren(...titles.map((title) => element("th", {}, element("bdi", {}, title))));
    $("answers").replaceChildren(...rows.map(row));
    $("answers").closest("div").hidden = !read.length;
  }

  #pick(key, choice) {
    this.#picked.set(key, choice);
    this.changed();
  }
}
