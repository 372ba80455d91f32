// What a report says about its text, as the desk and History draw it.
import { element } from "./base.js";
import { t } from "./language.js";

export const urgentBadge = () => element("span", { class: "badge bad" }, t("urgent"));

export const detailList = (details) =>
  Object.entries(details ?? {}).map(([name, value]) => element("span", {}, element("bdi", { class: "muted" }, name), ": ", element("bdi", {}, value)));

/** The thread around the text, folded away. `shade` is a further class for the text, by which it is blurred. */
export const contextBox = (context, shade = "") =>
  element("details", { class: "context small" }, element("summary", {}, t("Context")), element("p", { class: `reported ${shade}`, dir: "auto", tabindex: 0 }, context));
