// The desk's keyboard: which key means which class, and which presses were not meant.

/** The classes' keys, in their order. A, F, R, S and U have other work. */
const CLASS_KEYS = [..."1234567890bcdeghijklmnopqtvwxyz"];
const DOUBLE_PRESS_MILLISECONDS = 400;

const places = []; // Class ids. None is ever removed, so that no key changes its meaning while the page is open.

/** The classes to offer, each with its key if there is one left. */
export function withKeys(classes) {
  places.push(...classes.filter(({ id, offered }) => offered && !places.includes(id)).map(({ id }) => id));
  const names = new Map(classes.map(({ id, name }) => [id, name]));
  return places.flatMap((id, place) => (names.has(id) ? [{ name: names.get(id), key: CLASS_KEYS[place] }] : []));
}

let last = {};

/**
 * Whether a control is pressed again so soon that it would decide a report that nobody has read.
 * A press while the desk is busy counts as the latest, since an impatient officer presses on until it answers.
 */
export function isDoublePress(control, busy) {
  const at = performance.now();
  const double = control === last.control && at - last.at < DOUBLE_PRESS_MILLISECONDS;
  if (busy ? control === last.control : !double) last = { control, at };
  return double;
}

/** `act` gets each key that is pressed outside a field or dialog, and says whether it had a use for it. */
export function listen(act) {
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && event.target.matches("#other-name, #order")) event.target.blur();
    const typing = event.target.matches("input:not([type=checkbox]), select, textarea") || document.querySelector("dialog[open]");
    if (typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    if (act(event.key.toLowerCase())) event.preventDefault();
  });

  // A control that was clicked gives the focus up, or Space would press it again and letters would search its list.
  let pointing = false;
  addEventListener("pointerdown", () => (pointing = true), true);
  addEventListener("keydown", () => (pointing = false), true);
  const dropFocus = (selector) => () => {
    if (pointing && document.activeElement.matches(selector) && !document.activeElement.closest("dialog")) document.activeElement.blur();
  };
  addEventListener("click", dropFocus("button, [type=checkbox]"));
  addEventListener("change", dropFocus("select"));
  addEventListener("close", dropFocus("button"), true);
}
