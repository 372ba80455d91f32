// How one question is drawn. questions.js says when, and holds the answers.
import { element, titleOf } from "./base.js";
import { percent, t } from "./language.js";

/** The classes' keys, in their order. A, F, R, S and U have other work. */
const CLASS_KEYS = [..."1234567890bcdeghijklmnopqtvwxyz"];
const FEW_CLASSES = 12; // A fixed list of so many needs no field to find one.
const LONG_WORD = /\S{12}/; // It would be broken in a narrow button.

let drawn = 0;

/** An answer as the API has it, in words. */
export const inWords = (answer) => [answer].flat().join(", ") || t("none of these");

/** A case's answers, each with its question. */
export const answerList = (answers, questions) =>
  Object.entries(answers).map(([key, answer]) => {
    const title = titleOf(questions.find((each) => each.key === key) ?? { key });
    return element("span", {}, element("bdi", { class: "muted" }, title), " ", element("bdi", { class: "badge" }, inWords(answer)));
  });

export const warningOf = ({ uncertain }) =>
  uncertain && element("span", { class: "badge warn", title: t("Suggestions this confident have not yet proved reliable.") }, t("check closely"));

export const confidenceOf = ({ uncertain, confidence }) => [
  warningOf({ uncertain }),
  confidence != null && t("{share} confidence", { share: percent(Math.min(confidence, 0.99)) }), // Never rounded up to certainty.
];

export class QuestionView {
  node = element("fieldset", { class: "question", tabindex: -1 });
  #places = []; // Class ids. None is ever removed, so that no key changes its meaning while the page is open.
  #buttons = new Map();
  #drawnFor;
  #parts;
  #on;

  /** `on` has what to call for a class, for a typed name, for "none" and for clearing the answer. */
  constructor(on) {
    this.#on = on;
  }

  classFor(key) {
    return [...this.#buttons].find(([, button]) => button.dataset.key === key)?.[0];
  }

  reveal(name) {
    this.#buttons.get(name)?.scrollIntoView({ block: "nearest" });
  }

  focusFinder() {
    this.#parts.name.focus();
  }

  resetFinder() {
    if (this.#parts) this.#parts.name.value = "";
  }

  /** Controls are made anew only when they change, since that takes the focus from them. */
  draw(question, { plain, keys, focused, asked, stored, chosen, suggested, certainty }) {
    const classes = this.#offered(question, [...stored, ...(chosen ?? [])]);
    const shape = JSON.stringify([titleOf(question), question.kind, question.open, question.retired, classes, plain]);
    if (shape !== this.#drawnFor) this.#build(question, classes, plain, keys);
    this.#drawnFor = shape;
    const { advice, none, clear, finder } = this.#parts;
    const mark = (button, isChosen, isSuggested) => {
      button.classList.toggle("suggested", Boolean(isSuggested));
      button.disabled = !asked;
      if (!plain) button.setAttribute("aria-pressed", Boolean(isChosen));
      if (keys && focused && button.dataset.key) button.setAttribute("aria-keyshortcuts", button.dataset.key);
      else button.removeAttribute("aria-keyshortcuts");
    };
    for (const [name, button] of this.#buttons) mark(button, chosen?.includes(name), suggested?.includes(name));
    mark(none, chosen?.length === 0, suggested?.length === 0);
    clear.classList.toggle("unneeded", !chosen);
    finder.hidden = !asked || !(plain || question.open || classes.length > FEW_CLASSES);
    this.node.classList.toggle("focused", focused);
    advice.hidden = plain || !suggested;
    const parts = suggested ? [t("Suggestion"), element("strong", {}, element("bdi", {}, inWords(suggested))), ...confidenceOf(certainty ?? {})] : [];
    advice.replaceChildren(...parts.filter(Boolean).flatMap((part) => [element("span", {}, part), " "]));
  }

  /** The classes with their keys, and then those names of an answer that are not among them. */
  #offered({ classes }, answered) {
    const byId = new Map(classes.map((each) => [each.id ?? each.name, each]));
    for (const [id, { offered = true }] of byId) if (offered && !this.#places.includes(id)) this.#places.push(id);
    // A preview has no ids. Its keys follow the order of the list, as they would on a desk that is opened afterwards.
    if (classes.length && !classes.some(({ id }) => id)) this.#places = [...byId.keys()];
    const keyed = this.#places.flatMap((id, place) => (byId.has(id) ? [{ ...byId.get(id), offered: true, key: CLASS_KEYS[place] }] : []));
    return [...keyed, ...[...new Set(answered)].filter((name) => !keyed.some((each) => each.name === name)).map((name) => ({ name }))];
  }

  #build(question, classes, plain, keys) {
    const id = `question-${++drawn}`;
    const hint = (key) => keys && key && element("kbd", { "aria-hidden": !plain && "true" }, key.toUpperCase());
    const button = ({ name, key, description }, onclick) =>
      element(
        "button",
        { type: "button", "data-key": key, onclick },
        hint(key),
        element("span", {}, element("bdi", {}, name), description && element("bdi", { class: "description" }, description)),
      );
    this.#buttons = new Map(classes.map((each) => [each.name, button(each, () => this.#on.pick(each.name, each.key))]));
    const none = button({ name: t("None of these"), key: "-" }, this.#on.none);
    const clear = element("button", { type: "button", class: "quiet small clear", onclick: this.#on.clear }, t("Leave unanswered"));
    const advice = element("p", { class: "advice small", id: `${id}-advice` });
    const many = question.kind === "many";
    const wide = !plain && classes.some(({ name, description }) => description || LONG_WORD.test(name));
    const grid = { class: `classes${wide ? " wide" : ""}`, hidden: !classes.length && !many };
    const typed = this.#parts?.name;
    const wasTyping = typed === document.activeElement;
    this.#parts = { advice, none, clear, ...this.#finder(id, question, classes, plain, hint("f")) };
    const note = question.retired ? t("retired") : many && t("any number");
    const title = plain ? [t("Classes")] : [element("bdi", {}, titleOf(question)), " ", note && element("span", { class: "muted small" }, note)];
    this.node.setAttribute("aria-describedby", advice.id);
    this.node.replaceChildren(
      element("legend", { class: plain && "unseen" }, title),
      advice,
      element("div", grid, [...this.#buttons.values()], many && none),
      element("div", { class: "row" }, this.#parts.finder, !plain && clear),
    );
    this.#parts.name.value = typed?.value ?? "";
    if (wasTyping) this.focusFinder();
  }

  #finder(id, question, classes, plain, hint) {
    const name = element("input", { id: `${id}-name`, list: `${id}-names`, autocomplete: "off", required: true });
    const wording = question.open ? t("Find or add a class") : t("Find a class");
    const onsubmit = (event) => {
      event.preventDefault();
      event.stopPropagation(); // The questions may stand inside a form of the page.
      if (name.value.trim()) this.#on.type(name.value.trim(), name);
    };
    const finder = element(
      "form",
      { class: "finder row small", onsubmit },
      element("label", { class: "check muted", for: name.id }, hint, classes.length ? wording : t("Name the first class")),
      name,
      element("datalist", { id: `${id}-names` }, classes.map((each) => element("option", { value: each.name }))),
      element("input", { type: "submit", class: "button", value: plain ? t("Decide") : t("Pick") }),
    );
    return { finder, name };
  }
}
