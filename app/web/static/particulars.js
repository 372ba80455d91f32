// What a report says about its text, as the desk and History draw it.
import { badge, element } from "./base.js";
import { t } from "./language.js";

export const urgentBadge = () => badge(t("urgent"), "bad");

export const detailList = (details) =>
  Object.entries(details ?? {}).map(([name, value]) => element("span", {}, element("bdi", { class: "muted" }, name), ": ", element("bdi", {}, value)));

/** The thread around the text, folded away. It is blurred with the text. */
export const contextBox = (context) =>
  element("details", { class: "context small" }, element("summary", {}, t("Context")), element("p", { class: "reported sensitive", dir: "auto", tabindex: 0 }, context));
