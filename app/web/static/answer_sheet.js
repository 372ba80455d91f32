// The answers that someone has chosen for one text, and the questions that follow from them. questions.js draws them.
// Here an answer of either kind is a list of names, and the empty list is "none".

const same = (first, second) => first?.length === second?.length && (first ?? []).every((name) => second.includes(name));
const lists = (answers) => new Map(Object.entries(answers).map(([key, answer]) => [key, [answer].flat()]));

/** The questions of GET /form with nothing left out. An open list offers the classes that later conditions name. */
function spelledOut(questions) {
  const all = questions.map((question) => ({
    ...question,
    id: question.id ?? question.key,
    open: question.open ?? !question.classes?.length,
    classes: (question.classes ?? []).map((each) => (typeof each === "string" ? { name: each } : each)),
    when: lists(question.when ?? {}),
  }));
  for (const [key, names] of all.flatMap(({ when }) => [...when])) {
    const earlier = all.find((each) => each.key === key);
    for (const [place, name] of earlier ? names.entries() : []) {
      if (earlier.open && !findClass(earlier, name)) earlier.classes.push({ name });
      names[place] = findClass(earlier, name)?.name ?? name;
    }
  }
  return all;
}

export const findClass = (question, typed) =>
  question.classes.find(({ name }) => name === typed) ?? question.classes.find(({ name }) => name.toLowerCase() === typed.toLowerCase());

const squeezed = (name) => name.toLowerCase().replace(/\s/g, "");

/** The classes that someone may mean, whatever the spaces and the case: those of that name, or else those that contain it. */
export function searchClasses({ classes }, typed) {
  const containing = classes.filter(({ name }) => squeezed(name).includes(squeezed(typed)));
  const whole = containing.filter(({ name }) => squeezed(name) === squeezed(typed));
  return whole.length ? whole : containing;
}

export class AnswerSheet {
  questions = [];
  chosen = new Map();
  suggested = new Map();
  #stored = new Map();
  #only = null;
  #pruned = new Set(); // The ids of the questions that lost their answers to a change of an earlier one.

  start({ answers = {}, chosen = {}, suggestions = {}, only = null }) {
    [this.#stored, this.chosen] = [lists(answers), lists({ ...answers, ...chosen })];
    this.#only = only && new Map(only.map((key) => [key, []]));
    this.#pruned.clear();
    this.#prune();
    this.suggest(suggestions);
  }

  suggest(suggestions) {
    this.suggested = lists(suggestions);
  }

  /** Answers follow a renamed question or class by its id. One that the new form would refuse goes. */
  setForm(questions) {
    const before = this.questions;
    this.questions = spelledOut(questions);
    const carried = (answers, isKept) =>
      new Map(
        [...answers].flatMap(([key, names]) => {
          const old = before.find((each) => each.key === key);
          const now = this.questions.find(({ id, kind }) => id === old?.id && kind === old.kind);
          if (!now) return [];
          const renamed = (name) => now.classes.find(({ id }) => id && id === findClass(old, name)?.id)?.name ?? name;
          const kept = names.map(renamed).filter((name) => isKept(now, name));
          return kept.length || !names.length ? [[now.key, kept]] : [];
        }),
      );
    const allowed = (question, name) => question.open || findClass(question, name);
    this.#only &&= carried(this.#only, allowed);
    this.#stored = carried(this.#stored, () => true);
    this.suggested = carried(this.suggested, allowed);
    this.chosen = carried(this.chosen, (question, name) => allowed(question, name) || this.stored(question).includes(name));
    this.#prune();
  }

  stored({ key }) {
    return this.#stored.get(key) ?? [];
  }

  isAsked(question, answers = this.chosen) {
    return !question.retired && this.#isWanted(question) && this.#applies(question, answers);
  }

  /** A stored answer is shown even if its question is no longer asked, so that it can be taken back. */
  get shown() {
    return this.questions.filter((question) => this.isAsked(question) || (this.#isWanted(question) && this.chosen.has(question.key)));
  }

  /** Without names, the question is unanswered again. */
  set({ key }, names) {
    if (names) this.chosen.set(key, names);
    else this.chosen.delete(key);
    this.#prune();
  }

  /** What was chosen, with the suggestions for the other questions that then apply. */
  get withSuggestions() {
    const answers = new Map(this.chosen);
    for (const question of this.questions) {
      const { key } = question;
      if (!answers.has(key) && this.suggested.has(key) && this.isAsked(question, answers)) answers.set(key, this.suggested.get(key));
    }
    return answers;
  }

  /** The keys of the questions whose answers are the suggested ones once the suggestions are accepted. */
  get proposed() {
    const answers = this.withSuggestions;
    const follows = ({ key }) => same(answers.get(key), this.suggested.get(key));
    return this.questions.filter((question) => this.isAsked(question, answers) && follows(question)).map(({ key }) => key);
  }

  get answers() {
    return this.#written(this.questions.filter(({ key }) => this.chosen.has(key)));
  }

  /** An answer whose question has stopped applying is left out, since the service takes that back by itself. */
  get changes() {
    const changed = this.questions.filter(({ key }) => !same(this.chosen.get(key), this.#stored.get(key)));
    return this.#written(changed.filter((question) => this.#applies(question) || this.#isUndisturbed(question)));
  }

  #written(questions) {
    const answer = (names, kind) => (kind === "many" ? names : names?.[0]) ?? null;
    return Object.fromEntries(questions.map(({ key, kind }) => [key, answer(this.chosen.get(key), kind)]));
  }

  #isWanted({ key }) {
    return this.#only?.has(key) ?? true;
  }

  #applies({ when }, answers = this.chosen) {
    return [...when].every(([key, names]) => answers.get(key)?.some((name) => names.includes(name)));
  }

  #isUndisturbed({ when }) {
    return [...when.keys()].every((key) => same(this.chosen.get(key), this.#stored.get(key)));
  }

  /**
   * Drop the answers to questions that are no longer asked. As in the service, a stored answer is dropped only when a
   * change to an earlier answer ends its condition. Undoing that change brings it back.
   */
  #prune() {
    for (const question of this.questions) {
      const { id, key } = question;
      const stays = this.#stored.has(key) && (this.#applies(question) || this.#isUndisturbed(question));
      const isUnasked = this.chosen.has(key) && !this.isAsked(question);
      if (stays && (this.#pruned.delete(id) || isUnasked)) this.chosen.set(key, this.stored(question));
      else if (isUnasked) {
        this.chosen.delete(key);
        this.#pruned.add(id);
      }
    }
  }
}
