// The controls for one question of a draft. They change the draft, and tell the page through `page`:
//   edited()       Something was typed or ticked, and the controls can stay.
//   rebuild(id)    They must be made anew. The control with that id then gets the focus.
//   remove         The listener for the button that removes the question.
import { $, badge, element, optionsOf } from "./base.js";
import { headingOf, move, names, newClass, setNamed } from "./form_draft.js";
import { plural, t } from "./language.js";
import { name, refill } from "./status.js";

const KINDS = { one: t("One class"), many: t("Any number of classes") };

export const idOf = ({ id }, control) => `form-${id}-${control}`;

const note = (text, id) => element("p", { id, class: "muted small" }, text);
const field = (caption, control) => element("label", { class: "field" }, caption, control);
const button = (id, text, onclick, attributes = {}) => element("button", { id, type: "button", onclick, ...attributes }, text);
const choice = (attributes, pairs, chosen) => element("select", attributes, optionsOf(pairs, chosen));
const tick = (id, caption, checked, set, disabled = false) => element("label", { class: "check" },
  element("input", { id, type: "checkbox", checked, disabled, onchange: ({ target }) => set(target.checked) }), element("span", {}, caption));

export class QuestionFields {
  #summary = element("summary");
  #conditions = element("div", { class: "stack" });
  #unlisted = element("p", { class: "notice warn small" });
  #draft;
  #question;
  #page;
  #key;

  constructor(draft, question, page) {
    [this.#draft, this.#question, this.#page] = [draft, question, page];
    this.#summary.id = this.#id("summary");
    const body = element("div", { class: "stack" }, this.#wording(), this.#origin(), this.#classes(),
      this.#place > 0 || question.conditions.length ? element("fieldset", {}, element("legend", {}, t("When it is asked")), this.#conditions) : null, this.#actions());
    this.node = element("details", { id: this.#id("fields"), open: Boolean(question.isOpen) }, this.#summary, body);
    this.node.ontoggle = () => (question.isOpen = this.node.open);
  }

  /** Redraw what follows from typing, in this question or in another. */
  update() {
    const question = this.#question;
    const answers = this.#draft.answers(question);
    const facts = [KINDS[question.kind], answers && plural("{count} answer", "{count} answers", answers)].filter(Boolean).join(" · ");
    const unlisted = this.#draft.unlisted(question).map((each) => plural("{name} ({count} case)", "{name} ({count} cases)", each.cases, each));
    this.#summary.replaceChildren(element("strong", {}, `${this.#place + 1}. `, name(headingOf(question))), " ",
      element("span", { class: "muted small" }, facts), " ", question.retired ? badge(t("retired")) : "", " ",
      unlisted.length ? badge(t("answers outside the list"), "warn") : "");
    this.#unlisted.hidden = !unlisted.length;
    this.#unlisted.textContent = t("Not in this list, and so no longer suggested: {classes}. Once the form is saved, you can merge each into a listed class under “Classes” further down this page.",
      { classes: unlisted.join(", ") });
    if (question.derivesKey) this.#key.value = question.key;
    const shown = [this.#draft.questions.map(headingOf), question.conditions.map(({ on }) => this.#draft.offered(on).map((each) => each.name))];
    refill(this.#conditions, shown, () => [...question.conditions.map((each) => this.#condition(each)), this.#newCondition()]);
  }

  get #place() {
    return this.#draft.questions.indexOf(this.#question);
  }

  #id(control) {
    return idOf(this.#question, control);
  }

  #editing(set) {
    return (...values) => {
      set(...values);
      this.#page.edited();
    };
  }

  /** `change` may return the id of the control to go to. Otherwise the focus stays on the one that was used. */
  #rebuilding(change) {
    return ({ currentTarget }) => this.#page.rebuild(change(currentTarget.value) ?? currentTarget.id);
  }

  #text(tag, attributes, value, set) {
    const oninput = this.#editing(({ target }) => set(target.value));
    return Object.assign(element(tag, { autocomplete: "off", dir: "auto", oninput, ...attributes }), { value });
  }

  #wording() {
    const question = this.#question;
    const answered = this.#draft.answers(question) > 0;
    const kindIsFixed = answered && question.kind === this.#draft.stored.find(({ key }) => key === question.was).kind;
    const onchange = this.#editing(({ target }) => (question.kind = target.value));
    this.#key = this.#text("input", { id: this.#id("key"), spellcheck: "false", autocapitalize: "none", "aria-describedby": this.#id("about-key") },
      question.key, (key) => Object.assign(question, { key, derivesKey: false }));
    return [
      field(t("Title, as officers read it"), this.#text("input", { id: this.#id("title") }, question.title, (title) => this.#draft.retitle(question, title))),
      element("div", { class: "fields" }, field(t("Key"), this.#key),
        field(t("An answer has"), choice({ id: this.#id("kind"), disabled: kindIsFixed, onchange }, Object.entries(KINDS), question.kind))),
      note([t("Files and programs know the question by its key. An earlier one keeps working."), " ",
        answered && t("Since it has answers, it keeps its kind and cannot be removed.")], this.#id("about-key")),
    ];
  }

  /** A loaded file may have another key for a question that the service already asks. */
  #origin() {
    const [question, { missing }] = [this.#question, this.#draft];
    if (!missing.length || this.#draft.answers(question)) return null;
    const origins = choice({ id: this.#id("was") }, missing.map(({ key, title }) => [key, title || key]));
    const takeOver = this.#rebuilding(() => {
      question.was = origins.value;
      return this.#id("title");
    });
    return element("div", { class: "fields with-button" }, field(t("If this is a question that you already ask"), origins),
      button(this.#id("take-over"), t("Take over its answers"), takeOver));
  }

  #classes() {
    const [draft, question] = [this.#draft, this.#question];
    const known = draft.known(question);
    const isUsed = (listed) => known.some((each) => each.cases && each.name === listed.name);
    const add = this.#rebuilding(() => {
      const starts = !question.classes.length && draft.offered(question).length;
      if (starts) draft.startList(question);
      else question.classes.push(newClass());
      return idOf(question.classes.at(starts ? 0 : -1), "name");
    });
    const about = question.classes.length
      ? [t("Officers choose among these only."), " ", question.classes.some(isUsed) && t("To rename a class that has cases, use “Classes” further down this page.")]
      : [t("Without a list, officers add classes as they need them."), " ", known.length > 0 && t("So far: {classes}", { classes: known.map((each) => each.name).join(", ") })];
    return element("fieldset", {}, element("legend", {}, t("Classes")), element("div", { class: "stack" }, note(about), this.#unlisted,
      question.classes.map((each, place) => this.#class(each, place, isUsed(each))),
      element("div", {}, button(this.#id("add-class"), question.classes.length ? t("Add a class") : t("List the classes"), add))));
  }

  /** Another name in the list would be another class, and the cases would stay with the old one. So a used name is fixed. */
  #class(listed, place, isUsed) {
    const { classes } = this.#question;
    const number = place + 1;
    const text = (tag, part, caption, placeholder, more) =>
      this.#text(tag, { id: idOf(listed, part), "aria-label": caption, placeholder, ...more }, listed[part], (value) => (listed[part] = value));
    const sign = (part, symbol, title, change, disabled = false) =>
      button(idOf(listed, part), symbol, this.#rebuilding(change), { class: "quiet", title, "aria-label": title, disabled });
    const addBelow = this.#rebuilding(() => {
      classes.splice(number, 0, newClass());
      return idOf(classes[number], "name");
    });
    const onkeydown = (event) => event.key === "Enter" && !event.isComposing && listed.name.trim() && addBelow(event);
    return element("div", { class: "listed" },
      text("input", "name", t("Name of class {number}", { number }), t("Name"), { readonly: isUsed, onkeydown }),
      text("textarea", "description", t("Description of class {number}", { number }), t("Description (optional)"), { rows: 1 }),
      element("div", {},
        sign("up", "↑", t("Move class {number} up", { number }), () => move(classes, listed, -1), !place),
        sign("down", "↓", t("Move class {number} down", { number }), () => move(classes, listed, 1), number === classes.length),
        sign("remove", "✕", t("Take class {number} off the list", { number }), () => {
          this.#draft.removeClass(this.#question, listed);
          return this.#id("add-class");
        })));
  }

  #condition(condition) {
    const [question, { on }] = [this.#question, condition];
    const id = (control) => this.#id(`when-${on.id}-${control}`);
    const remove = this.#rebuilding(() => {
      question.conditions = question.conditions.filter((each) => each !== condition);
      return this.#id("add-condition");
    });
    const box = (each, place) => tick(id(place), name(each.name), names(condition, each), this.#editing((isNamed) => setNamed(condition, each, isNamed)));
    const addName = this.#rebuilding(() => {
      const typed = $(id("other")).value.trim();
      if (typed) setNamed(condition, newClass(typed), true);
      return id("other");
    });
    return element("fieldset", { class: "condition" },
      element("legend", {}, t("Only if the answer to “{question}” is one of:", { question: name(headingOf(on)) })),
      element("div", { class: "stack" },
        this.#draft.questions.indexOf(on) > this.#place && element("p", { class: "notice warn small" }, t("That question has to come before this one.")),
        element("div", { class: "row" }, this.#draft.offered(on).map(box)),
        !on.classes.length && element("div", { class: "fields with-button" },
          field(t("Another class"), element("input", { id: id("other"), autocomplete: "off", onkeydown: (event) => event.key === "Enter" && addName(event) })),
          button(id("add"), t("Add"), addName)),
        element("div", {}, button(id("remove"), t("Remove the condition"), remove, { class: "quiet" }))));
  }

  #newCondition() {
    const { conditions } = this.#question;
    const earlier = this.#draft.questions.slice(0, this.#place).filter((each) => !conditions.some(({ on }) => on === each));
    if (!earlier.length) return null;
    const list = choice({ id: this.#id("when") }, earlier.map((each, place) => [place, headingOf(each)]));
    const add = this.#rebuilding(() => {
      const on = earlier[list.value];
      conditions.push({ on, classes: [] });
      return this.#id(`when-${on.id}-${this.#draft.offered(on).length ? 0 : "other"}`);
    });
    const caption = conditions.length ? t("And only after certain answers to") : t("Always, or only after certain answers to");
    return element("div", { class: "fields with-button" }, field(caption, list), button(this.#id("add-condition"), t("Add a condition"), add));
  }

  #actions() {
    const [draft, question, place] = [this.#draft, this.#question, this.#place];
    const { questions } = draft;
    const mover = (part, text, by) => {
      const other = questions[place + by];
      const disabled = !other || draft.isAnchored(question) || draft.isAnchored(other);
      return button(this.#id(part), text, this.#rebuilding(() => move(questions, question, by)), { disabled });
    };
    if (questions.length === 1) return null;
    if (draft.isAnchored(question)) return note(t("The first question stays first once it has answers, and cannot be retired."));
    return [
      tick(this.#id("retired"), t("Retired: it keeps its answers, and is asked no more"), question.retired,
        this.#editing((retired) => (question.retired = retired)), !place && !question.retired),
      element("div", { class: "row" }, mover("up", t("Move up"), -1), mover("down", t("Move down"), 1),
        !draft.answers(question) && button(this.#id("remove"), t("Remove…"), this.#page.remove, { class: "danger" })),
    ];
  }
}
