// The page's language: phrases from the catalogue, and dates and numbers in the reader's way.

const phrases = new Map(Object.entries(JSON.parse(document.getElementById("phrases").textContent)));
const plurals = new Intl.PluralRules(document.documentElement.lang);

export const locale = document.documentElement.dataset.locale;

export const number = new Intl.NumberFormat(locale).format;
export const percent = new Intl.NumberFormat(locale, { style: "percent" }).format;
export const tenthPercent = new Intl.NumberFormat(locale, { style: "percent", maximumFractionDigits: 1 }).format;
export const alphabetically = new Intl.Collator(locale, { numeric: true }).compare;
export const moment = (time) => new Date(time).toLocaleString(locale, { dateStyle: "medium", timeStyle: "short" });

/** Joins those that are not empty or false. */
export const sentences = (...all) => all.filter(Boolean).join(" ");

/** A string, or a list of strings and nodes if one of the values is a node. Numbers are written the reader's way. */
function filled(phrase, values) {
  const shown = (value) => (typeof value === "number" ? number(value) : value);
  const parts = phrase.split(/\{(\w+)\}/).map((part, place) => (place % 2 ? shown(values[part]) : part));
  return parts.some((part) => part instanceof Node) ? parts : parts.join("");
}

/** A phrase in the page's language, with each {name} filled in. It must be one literal, for the catalogue to find it. */
export const t = (phrase, values = {}) => filled([phrases.get(phrase) ?? phrase].flat()[0], values);

/** The same for a phrase whose form depends on {count}. */
export function plural(one, many, count, values = {}) {
  const forms = phrases.get(one) ?? [one, many];
  return filled(forms[plurals.select(count) === "one" ? 0 : 1], { count, ...values });
}
