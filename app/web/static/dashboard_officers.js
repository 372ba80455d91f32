// The dashboard's part for agreement between officers. An office without second opinions has a page without it.
import { $, element } from "./base.js";
import { whyUnscored } from "./figures.js";
import { number, plural, sentences, t } from "./language.js";
import { decimal, name, refill, table, titledNotice } from "./status.js";
import { scoreTile, tile } from "./summary.js";

const READINGS = {
  high: ["good", t("Officers agree well."), t("The labels can be relied on.")],
  moderate: ["", t("Officers agree fairly well."), t("Treat small differences in the scores with care.")],
  low: ["warn", t("Officers often disagree."), t("That limits what the model can learn. Talk through the classes that are confused most.")],
  unclear: ["", t("It is too early to say how far officers agree."), t("More second opinions will narrow the interval.")],
};

export function showOfficers(agreement, metrics) {
  const { cases, requested, reviews, reading, classes, confused } = agreement;
  $("officers").hidden = !(cases || requested || reviews.conflicts || reviews.settled);
  if ($("officers").hidden) return;
  $("officers-basis").textContent = basis(agreement);
  refill($("alpha-reading"), reading, () => reading && titledNotice(...READINGS[reading]));
  const why = cases ? t("All opinions are the same answer so far.") : t("Needs second opinions that were drawn at random or imported.");
  const few = t("Too few cases for an interval.");
  scoreTile("alpha", agreement.alpha, agreement.alpha_interval, { why, few });
  scoreTile("officers-f1", agreement.macro_f1, agreement.macro_f1_interval, { why, few });
  scoreTile("models-f1", metrics.macro_f1, metrics.macro_f1_interval, { why: whyUnscored(metrics) });
  tile("conflicts", number(reviews.conflicts), t("Settled: {settled}. Waiting for a second opinion: {waiting}.", reviews));
  $("officers-classes").hidden = !Object.keys(classes).length;
  refill($("officers-classes"), [classes, metrics.classes], byClass);
  $("confused").hidden = !confused.length;
  refill($("confused"), confused, pairs);
}

function basis({ cases, requested, only_newest }) {
  return sentences(
    plural("From {count} case whose opinions were drawn at random or imported.", "From {count} cases whose opinions were drawn at random or imported.", cases),
    requested && plural("{count} case is left out, since a second opinion that is asked for marks a hard one.",
      "{count} cases are left out, since a second opinion that is asked for marks a hard one.", requested),
    only_newest && t("Only the newest {count} opinions are counted.", { count: only_newest }),
  );
}

/** The classes that officers agree on least come first. */
function byClass([officers, model]) {
  const rows = Object.entries(officers).sort(([, a], [, b]) => a.f1 - b.f1).map(([title, { f1, cases }]) =>
    [name(title), decimal(f1), Object.hasOwn(model, title) ? decimal(model[title].f1) : null, number(cases)]);
  return table([t("Class"), t("Officers' F1"), t("The model's F1"), t("Cases")], rows, 1);
}

function pairs(confused) {
  const rows = confused.map(({ classes: [one, other], cases }) => [element("span", { class: "pair" }, name(one), "↔", name(other)), number(cases)]);
  return table([t("Most often confused"), t("Cases")], rows, 1);
}
