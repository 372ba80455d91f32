import { $, api, showError, sleep } from "./base.js";
import { showAutomation } from "./dashboard_automation.js";
import { showOfficers } from "./dashboard_officers.js";
import { chosenKey, forgetChoice, onChoice, showQuestions } from "./dashboard_questions.js";
import { drawWorkload, refreshWorkload } from "./dashboard_workload.js";
import * as figures from "./figures.js";
import { plural } from "./language.js";
import { onRestyle, showFigure } from "./panel.js";
import { follow, forQuestion, kindOf, showState } from "./status.js";
import { showSummary, showVersions } from "./summary.js";

const CHARTS = ["curve", "periods", "matrix", "retained", "confusion", "shares", "buffer", "words"];
const MANY_CLASSES = 16;

let metrics;
let listed; // The versions that the table was fetched for.

async function draw() {
  if (!metrics) return;
  const empty = !metrics.labels.total && !metrics.historical_periods.length;
  const [othersAnswered, kind] = [metrics.questions.some(({ answers }) => answers), kindOf(metrics)];
  showQuestions(metrics);
  $("welcome").hidden = !empty || othersAnswered;
  $("unanswered").hidden = !empty || !othersAnswered;
  $("board").hidden = empty;
  $("first-update").textContent =
    plural("The first update comes after {count} label.", "The first update comes after {count} labels.", metrics.update_every);
  $("board").classList.toggle("many-classes", Object.keys(metrics.classes).length > MANY_CLASSES);
  for (const each of document.querySelectorAll("[data-kind]")) each.hidden = each.dataset.kind !== kind;
  const isWeighted = [...metrics.periods, ...metrics.historical_periods].some(({ weighted }) => weighted);
  for (const each of document.querySelectorAll("[data-weighted]")) each.hidden = !isWeighted;
  $("confusion").hidden = kind === "many"; // With several classes in an answer, none is mistaken for one other.
  $("classes").classList.toggle("wide", kind === "many");
  showState(metrics);
  if (empty) return;
  showSummary(metrics);
  for (const id of CHARTS) {
    showFigure($(id), figures[id](metrics));
    await sleep(0); // Lets the browser paint, so the charts at the top do not wait for those below.
  }
}

async function refresh() {
  const key = chosenKey();
  const answer = await api(forQuestion("/metrics", key), { quiet: true }).catch((refusal) => {
    if (refusal.code !== "unknown_question") throw refusal;
    showError(refusal.message);
  });
  if (key !== chosenKey()) return; // Another question was chosen meanwhile.
  if (!answer) {
    forgetChoice();
    return refresh();
  }
  metrics = answer;
  await Promise.all([draw(), showAutomation(metrics), refreshOfficers(answer), refreshWorkload()]);
  const versions = `${metrics.model_version} ${metrics.latest_version}`;
  if (listed !== versions) showVersions((await api("/models", { quiet: true })).items);
  listed = versions;
}

async function refreshOfficers(shown) {
  const agreement = await api(forQuestion("/agreement", shown.question), { quiet: true });
  if (shown.question === metrics.question) showOfficers(agreement, metrics);
}

onRestyle(draw);
onRestyle(drawWorkload);
onChoice(() => {
  showError();
  refresh().catch((error) => {
    showError(error.message);
    throw error;
  });
});
follow(refresh, () => $("live").checked);
