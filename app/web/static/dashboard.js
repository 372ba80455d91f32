import { $, api } from "./base.js";
import * as figures from "./figures.js";
import { plural } from "./language.js";
import { onRestyle, showFigure } from "./panel.js";
import { follow, showState } from "./status.js";
import { showSummary, showVersions } from "./summary.js";

const CHARTS = ["curve", "periods", "matrix", "retained", "confusion", "shares", "buffer", "words"];
const MANY_CLASSES = 16;

let metrics;
let listed; // The versions that the table was fetched for.

async function draw() {
  if (!metrics) return;
  const empty = !metrics.labels.total && !metrics.historical_periods.length;
  $("welcome").hidden = !empty;
  $("board").hidden = empty;
  $("first-update").textContent =
    plural("The first update comes after {count} label.", "The first update comes after {count} labels.", metrics.update_every);
  $("board").classList.toggle("many-classes", Object.keys(metrics.classes).length > MANY_CLASSES);
  showState(metrics);
  if (empty) return;
  showSummary(metrics);
  for (const id of CHARTS) {
    showFigure($(id), figures[id](metrics));
    await new Promise((painted) => setTimeout(painted)); // From the top down, so the first screen waits for no other.
  }
}

async function refresh() {
  metrics = await api("/metrics", { quiet: true });
  await draw();
  const versions = `${metrics.model_version} ${metrics.latest_version}`;
  if (listed !== versions) showVersions((await api("/models", { quiet: true })).items);
  listed = versions;
}

onRestyle(draw);
follow(refresh, () => $("live").checked);
