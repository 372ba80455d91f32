// A form while it is being edited. A condition holds the question and the classes themselves, so it follows their renaming.
import { t } from "./language.js";

const LONGEST_DERIVED_KEY = 30;

let made = 0;

export const newClass = (name = "", description = "") => ({ id: ++made, name, description });
export const headingOf = ({ title, key }) => title.trim() || key.trim() || t("New question");

const isBlank = ({ name, description }) => !name.trim() && !description.trim();
const sameName = (first, second) => first.trim().toLowerCase() === second.trim().toLowerCase();

export class Draft {
  questions = [];

  /** `stored` are the service's questions as in GET /form, each with its number of `answers` and its `known` classes. */
  constructor(stored, questions = stored) {
    this.stored = stored;
    for (const each of questions) this.add(each);
  }

  /** Takes a question as a form's file has it. `was` becomes the key of the stored question that it goes on from. */
  add({ key = "", kind = "one", title, classes, when, retired = false, was } = {}, place = this.questions.length) {
    const question = {
      id: ++made, key, kind, retired, title: title ?? "", conditions: [], derivesKey: !key,
      was: [was, key].find((each) => this.#stored(each)) ?? was,
      classes: (classes ?? []).map((each) => newClass(each.name ?? each, each.description ?? "")),
    };
    for (const [other, names] of Object.entries(when ?? {})) {
      const on = this.questions.find((each) => each.key === other || each.was === other);
      if (on) question.conditions.push({ on, classes: names.map((name) => on.classes.find((each) => sameName(each.name, name)) ?? newClass(name)) });
    }
    this.questions.splice(place, 0, question);
    return question;
  }

  remove(question) {
    this.questions = this.questions.filter((each) => each !== question);
    for (const each of this.questions) each.conditions = each.conditions.filter(({ on }) => on !== question);
  }

  dependents(question) {
    return this.questions.filter(({ conditions }) => conditions.some(({ on }) => on === question));
  }

  /** Stored questions that have answers but are not in the draft, as after loading a file. Saving it would be refused. */
  get missing() {
    return this.stored.filter(({ key, answers }) => answers && !this.questions.some(({ was }) => was === key));
  }

  answers({ was }) {
    return this.#stored(was)?.answers ?? 0;
  }

  /** The classes that the service has for it, each with its number of `cases`. */
  known({ was }) {
    return this.#stored(was)?.known ?? [];
  }

  /** The known classes that have cases, but are missing from the question's list. */
  unlisted(question) {
    const listed = question.classes.filter((each) => !isBlank(each));
    const isListed = ({ name, spellings }) => [name, ...spellings].some((own) => listed.some((each) => sameName(each.name, own)));
    return listed.length ? this.known(question).filter((each) => each.cases && !isListed(each)) : [];
  }

  /** Whether it has to stay first. */
  isAnchored(question) {
    return question === this.questions[0] && question.was === this.stored[0].key && this.answers(question) > 0;
  }

  /** A new question's key follows its title, until someone types one. */
  retitle(question, title) {
    question.title = title;
    if (!question.derivesKey) return;
    const stem = (title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join("_").slice(0, LONGEST_DERIVED_KEY).replace(/_$/, "");
    const taken = [...this.stored, ...this.questions].filter((each) => each !== question).map(({ key }) => key.toLowerCase());
    question.key = stem;
    for (let number = 2; stem && taken.includes(question.key); number++) question.key = `${stem}_${number}`;
  }

  /** A list begins with the classes in use, since officers could no longer choose one that it leaves out. */
  startList(question) {
    question.classes = this.offered(question);
  }

  removeClass(question, removed) {
    question.classes = question.classes.filter((each) => each !== removed);
    for (const condition of this.#conditionsOn(question)) condition.classes = condition.classes.filter((each) => each !== removed);
  }

  /** The classes that a condition on this question can name. */
  offered(question) {
    const named = this.#conditionsOn(question).flatMap(({ classes }) => classes);
    const own = question.classes.length ? question.classes : this.known(question).map(({ name }) => named.find((each) => sameName(each.name, name)) ?? newClass(name));
    return [...own, ...named].filter((each, place, all) => each.name.trim() && all.findIndex(({ name }) => sameName(name, each.name)) === place);
  }

  dropBlankClasses() {
    for (const question of this.questions) question.classes.filter(isBlank).forEach((each) => this.removeClass(question, each));
  }

  /** As PUT /form takes it, without the fields that say nothing. */
  get form() {
    const written = ({ key, kind, title, classes, conditions, retired, was }) => {
      const listed = classes.filter((each) => !isBlank(each)).map(({ name, description }) => (description.trim() ? { name, description } : name));
      const optional = {
        title: title.trim(), classes: listed.length && listed, when: conditions.length && whenOf(conditions, (on) => on.key.trim()),
        retired, was: was !== key.trim() && was,
      };
      return { key: key.trim(), kind, ...Object.fromEntries(Object.entries(optional).filter(([, value]) => value)) };
    };
    return { questions: this.questions.map(written) };
  }

  /** For questions.js. Ids stand in for the keys, which may be empty or repeated while they are typed. */
  get preview() {
    return this.questions.map((question) => ({
      key: `${question.id}`, kind: question.kind, title: headingOf(question), retired: question.retired, open: !question.classes.length,
      classes: this.offered(question).map(({ name, description }) => ({ name, description })),
      when: whenOf(question.conditions, (on) => on.id),
    }));
  }

  #stored(key) {
    return this.stored.find((each) => each.key === key);
  }

  #conditionsOn(question) {
    return this.questions.flatMap(({ conditions }) => conditions.filter(({ on }) => on === question));
  }
}

const whenOf = (conditions, keyOf) => Object.fromEntries(conditions.map(({ on, classes }) => [keyOf(on), classes.map(({ name }) => name)]));

/** Whether a condition names this class. */
export const names = (condition, { name }) => condition.classes.some((each) => sameName(each.name, name));

export function setNamed(condition, named, isNamed) {
  condition.classes = [...condition.classes.filter(({ name }) => !sameName(name, named.name)), ...(isNamed ? [named] : [])];
}

export function move(list, item, by) {
  const place = list.indexOf(item);
  list.splice(place + by, 0, ...list.splice(place, 1));
}
