// The desk's keyboard: which presses are for the desk, and which were not meant.

const DOUBLE_PRESS_MILLISECONDS = 400;
const SCROLLING = ".reported, #source, #details, #variants";
/** What keeps these keys for itself while it has the focus. */
const OWN_KEYS = { Enter: "button, a, summary", ArrowUp: SCROLLING, ArrowDown: SCROLLING };

let last = {};

/**
 * Whether a control is pressed again so soon that it would decide a report that nobody has read.
 * A press while the desk is busy counts as the latest, since an impatient officer presses on until it answers.
 * Once the officer has `begun` with the report, it was read.
 */
export function isDoublePress(control, busy, begun) {
  const at = performance.now();
  const double = !begun && control === last.control && at - last.at < DOUBLE_PRESS_MILLISECONDS;
  if (busy ? control === last.control : !double) last = { control, at };
  return double;
}

/** `act` gets each key that is pressed outside a field or dialog, and says whether it had a use for it. */
export function listen(act) {
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && event.target.matches(".finder input, .toolbar select, #note")) event.target.blur();
    const typing = event.target.matches("input:not([type=checkbox]), select, textarea") || document.querySelector("dialog[open]");
    const isOwn = event.target.matches(OWN_KEYS[event.key] ?? ":not(*)");
    if (typing || isOwn || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    if (act(event.key.toLowerCase())) event.preventDefault();
  });

  // A control that was clicked gives the focus up, or Space would press it again and letters would search its list.
  let pointing = false;
  addEventListener("pointerdown", () => (pointing = true), true);
  addEventListener("keydown", () => (pointing = false), true);
  const dropFocus = (selector) => () => {
    if (pointing && document.activeElement.matches(selector) && !document.activeElement.closest("dialog")) document.activeElement.blur();
  };
  addEventListener("click", dropFocus("button, summary, [type=checkbox]"));
  addEventListener("change", dropFocus("select"));
  addEventListener("close", dropFocus("button"), true);
}
