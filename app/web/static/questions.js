// Draws a form into an element and holds the chosen answers. It needs questions.css, and no request or id of a page.
//
//   const form = new Questions(element, options);
//   form.setForm(questions);   // As in GET /form. Call it again whenever they change: the answers that still fit stay.
//   form.start({ answers, chosen, suggestions, only });   // Begin another text. Each part is optional.
//   form.answers               // { hate: "yes", groups: [] }, as POST /label takes them.
//   form.changes               // Those that differ from the ones it started with, and null for one taken back.
//   form.focused               // The key of the question in focus.
//   form.press(key)            // Act on a KeyboardEvent's key in lower case. Says whether it had a use for it.
//   form.suggest(suggestions)  // { hate: { answer: "yes", confidence: 0.9, uncertain: false } }
//   form.accept()              // Take the suggestions for all that is unanswered and then applies. See `canAccept`, `proposed`.
//   form.hasLaterOpen          // Whether a question after the one in focus is unanswered.
//
// `chosen` are unsaved answers to mend. With them, choosing a class never completes the form.
// `only` lists the keys of the questions to ask; the other answers then count only for the conditions.
// A question may also have `open` (whether it takes new classes; by default if it lists none), and it and its classes an
// `id` that outlasts renaming. A class with `offered: false` gets no button until it is typed.
//
// Options, all optional:
//   keys: false       Show no keys. The page listens for keys itself, and hands them to `press`.
//   onchange()        The answers or the question in focus may have changed.
//   oncomplete()      Nothing is left to ask, or Enter was pressed at the last question.
//   allows(control)   Asked before each choice, with a name for its key or button. False drops the choice.
import { AnswerSheet, findClass, searchClasses } from "./answer_sheet.js";
import { element, titleOf } from "./base.js";
import { t } from "./language.js";
import { QuestionView, inWords } from "./question_view.js";

export class Questions {
  #sheet = new AnswerSheet();
  #views = new Map(); // By the question's id, as are the next three.
  #certainty = new Map();
  #focus = null;
  #passed = new Set(); // Those that were left with Enter, on purpose. The focus does not return to them by itself.
  #plain = false;
  #mending = false;
  #spoken = element("p", { class: "unseen", role: "status" });
  #root;
  #options;

  constructor(root, options = {}) {
    this.#root = root;
    this.#options = { keys: true, onchange() {}, oncomplete() {}, allows: () => true, ...options };
    root.classList.add("questions");
    root.replaceChildren(this.#spoken);
  }

  /** `plain` is for a service without a form: its one question is drawn as bare classes, and no choice is held. */
  setForm(questions, { plain = false } = {}) {
    this.#plain = plain;
    this.#root.classList.toggle("plain", plain);
    this.#sheet.setForm(questions);
    const views = new Map(this.#sheet.questions.map(({ id }) => [id, this.#views.get(id) ?? this.#view(id)]));
    const nodes = [...[...views.values()].map(({ node }) => node), this.#spoken];
    if (nodes.some((node, place) => node !== this.#root.children[place])) this.#root.replaceChildren(...nodes);
    this.#views = views;
    this.#draw();
  }

  start({ answers, chosen, suggestions = {}, only } = {}) {
    this.#sheet.start({ answers, chosen, only });
    this.#mending = Boolean(chosen);
    for (const view of this.#views.values()) view.resetFinder();
    this.#focus = null;
    this.#passed.clear();
    this.suggest(suggestions);
    this.#follow();
  }

  suggest(suggestions) {
    const byKey = new Map(Object.entries(suggestions));
    this.#sheet.suggest(Object.fromEntries([...byKey].map(([key, { answer }]) => [key, answer])));
    this.#certainty = new Map(this.#sheet.questions.map(({ id, key }) => [id, byKey.get(key)]));
    this.#draw();
  }

  get answers() {
    return this.#sheet.answers;
  }

  get changes() {
    return this.#sheet.changes;
  }

  get focused() {
    return this.#current?.key;
  }

  /** Whether there is a suggestion for a question that is asked. */
  get canAccept() {
    return this.#sheet.shown.some(({ key }) => this.#sheet.suggested.has(key));
  }

  get proposed() {
    return this.#sheet.proposed;
  }

  get hasLaterOpen() {
    return this.#after(this.#current).some(({ key }) => !this.#sheet.chosen.has(key));
  }

  /** A question that has no suggestion gets the focus, so that it is not left unanswered by oversight. It is returned. */
  accept() {
    if (!this.canAccept) return this.#current;
    this.#sheet.chosen = this.#sheet.withSuggestions;
    const open = this.#unanswered;
    this.#goTo(open);
    return open;
  }

  press(key) {
    const [question, shown] = [this.#current, this.#sheet.shown];
    if (!question) return false;
    const view = this.#views.get(question.id);
    const [name, place] = [view.classFor(key), shown.indexOf(question)];
    if (name) this.#pick(question, name, key);
    else if (key === "f") view.focusFinder();
    else if (this.#plain) return false;
    else if (key === "-" && question.kind === "many") this.#answer(question, [], key);
    else if (key === "backspace" || key === "delete") this.#answer(question, null, key);
    else if (key === "arrowup" || key === "arrowdown") this.#goTo(shown[place + (key === "arrowup" ? -1 : 1)] ?? question);
    else if (key !== "enter") return false;
    else if (this.#options.allows(key)) {
      this.#passed.add(question.id);
      this.#goTo(shown[place + 1]);
    }
    if (name && question.kind === "many") view.reveal(name);
    return true;
  }

  get #current() {
    return this.#sheet.shown.find(({ id }) => id === this.#focus);
  }

  get #unanswered() {
    return this.#sheet.shown.find(({ id, key }) => !this.#sheet.chosen.has(key) && !this.#passed.has(id));
  }

  #after(question) {
    const { shown } = this.#sheet;
    return shown.slice(shown.indexOf(question) + 1);
  }

  #view(id) {
    const question = () => this.#sheet.questions.find((each) => each.id === id);
    const view = new QuestionView({
      pick: (name, key) => this.#pick(question(), name, key ?? name),
      type: (typed, field) => this.#type(question(), typed, field),
      none: () => this.#answer(question(), [], "-"),
      clear: () => this.#answer(question(), null, "delete"),
    });
    view.node.addEventListener("focusin", () => {
      if (this.#focus === id) return;
      this.#focus = id;
      this.#draw();
    });
    return view;
  }

  #pick(question, name, control) {
    if (question.kind === "one") return this.#answer(question, [name], control);
    const chosen = this.#sheet.chosen.get(question.key) ?? [];
    const names = chosen.includes(name) ? chosen.filter((each) => each !== name) : [...chosen, name];
    this.#answer(question, names.length ? names : null, control); // Taking the last class away does not say "none".
  }

  /** Without a form, the service itself says which classes it takes. */
  #type(question, typed, field) {
    const chosen = question.kind === "many" ? (this.#sheet.chosen.get(question.key) ?? []) : [];
    const isFixed = !question.open && !this.#plain;
    const found = isFixed ? searchClasses(question, typed) : [];
    const named = findClass({ classes: [...question.classes, ...chosen.map((name) => ({ name }))] }, typed);
    const known = named ?? (found.length === 1 ? found[0] : null);
    if (!known && isFixed) {
      const classes = found.map(({ name }) => name).join(", ");
      field.setCustomValidity(classes ? t("Several classes match: {classes}", { classes }) : t("This question has no such class."));
      field.addEventListener("input", () => field.setCustomValidity(""), { once: true });
      return field.reportValidity();
    }
    if (!known && question.open && !confirm(t("Add the new class “{label}”?", { label: typed }))) return;
    if (!this.#plain) field.value = "";
    this.#views.get(question.id).node.focus();
    this.#answer(question, [...new Set([...chosen, known?.name ?? typed])], Symbol("typed"));
  }

  /** The focus stays where more classes may follow. It passes over later answers, but not over a list that may be unfinished. */
  #answer(question, names, control) {
    if (!this.#options.allows(control) || (names && !this.#sheet.isAsked(question))) return;
    this.#sheet.set(question, names);
    if (!names || (names.length && question.kind === "many")) return this.#goTo(question);
    const [{ chosen }, later] = [this.#sheet, this.#after(question)];
    if (this.#mending) return this.#goTo(later[0] ?? question);
    this.#goTo(later.find(({ key, kind }) => kind === "many" || !chosen.has(key)) ?? this.#unanswered);
  }

  /** With no question to go to, the form is complete. */
  #goTo(question) {
    const moves = question && question.id !== this.#focus;
    if (question) this.#focus = question.id;
    else this.#options.oncomplete();
    if (this.#plain) this.#sheet.chosen.clear();
    this.#draw();
    this.#follow();
    if (moves) this.#views.get(question.id).node.scrollIntoView({ block: "nearest" });
  }

  /** If the browser's focus is in another question, Tab and Space would act there. */
  #follow() {
    const node = this.#views.get(this.#focus)?.node;
    if (this.#root.contains(document.activeElement) && !node?.contains(document.activeElement)) node?.focus({ preventScroll: true });
  }

  #draw() {
    const { questions, shown, chosen, suggested } = this.#sheet;
    this.#focus = (this.#current ?? this.#unanswered ?? shown[0])?.id;
    for (const question of questions) {
      const view = this.#views.get(question.id);
      view.node.hidden = !shown.includes(question);
      view.draw(question, {
        plain: this.#plain,
        keys: this.#options.keys,
        focused: question.id === this.#focus,
        asked: this.#sheet.isAsked(question),
        stored: this.#sheet.stored(question),
        chosen: chosen.get(question.key),
        suggested: suggested.get(question.key),
        certainty: this.#certainty.get(question.id),
      });
    }
    this.#speak();
    this.#options.onchange();
  }

  /** A class's key moves no focus that a screen reader would follow. */
  #speak() {
    const question = this.#options.keys && !this.#plain && this.#current;
    const [chosen, suggested] = [this.#sheet.chosen, this.#sheet.suggested].map((answers) => answers.get(question?.key));
    const answer = chosen ? t("Answer: {answer}", { answer: inWords(chosen) }) : suggested && t("Suggestion: {answer}", { answer: inWords(suggested) });
    const text = question ? `${titleOf(question)} – ${answer ?? t("unanswered")}` : "";
    if (text !== this.#spoken.textContent) this.#spoken.textContent = text;
  }
}
