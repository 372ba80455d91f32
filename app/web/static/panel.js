// A chart with its key, its tooltip and the same figures as a table; or the reason why there is none yet.
import { element } from "./base.js";
import { t } from "./language.js";
import { name, refill, table } from "./status.js";

const dark = matchMedia("(prefers-color-scheme: dark)");
const shown = new WeakMap();

export const reason = (text) => element("p", { class: "reason muted" }, text);

/**
 * `figure` is a reason, or what its function `draw` needs, with `head` and `body` for the table.
 * The chart is drawn again only if that or its surroundings changed. The table is built when it is opened.
 */
export function showFigure(panel, figure) {
  const [place, details] = [".figure", "details"].map((selector) => panel.querySelector(selector));
  const missing = typeof figure === "string";
  details.hidden = missing;
  details.ontoggle = () => {
    if (details.open && !missing) refill(details.lastElementChild, [figure.head, figure.body], asTable);
  };
  details.ontoggle();
  const width = place.clientWidth;
  refill(place, [figure, width, dark.matches], () => {
    // Held until the new chart has its size, or the page would shrink for a moment and lose its scroll position.
    place.style.minHeight = `${place.clientHeight}px`;
    requestAnimationFrame(() => place.style.removeProperty("min-height"));
    shown.get(place)?.destroy();
    shown.delete(place);
    if (missing) return reason(figure);
    const { plot, key } = figure.draw(figure, width);
    shown.set(place, plot);
    addTooltip(plot, figure);
    const label = t("{title}, as a chart. The table below has its figures.", { title: panel.dataset.title });
    return [element("div", { role: "img", "aria-label": label }, plot.root), element("div", { class: "key small muted" }, key)];
  });
}

export function onRestyle(redraw) {
  dark.addEventListener("change", redraw);
  addEventListener("resize", redraw);
}

function asTable([head, body]) {
  return table(head.map(name), body.map(([title, ...figures]) => [name(title), ...figures]), 1);
}

/** The table's row for the place under the pointer or, on a heat map, its cell. */
function addTooltip(plot, { head, body, byCell }) {
  const tooltip = element("div", { class: "tooltip small", hidden: true });
  plot.over.append(tooltip);
  plot.over.onpointerleave = () => (tooltip.hidden = true);
  plot.over.onpointermove = plot.over.onclick = ({ offsetX: x, offsetY: y }) => {
    const place = Math.round(plot.posToVal(x, "x"));
    const row = body[byCell ? Math.round(plot.posToVal(y, "y")) : place];
    const columns = (byCell ? [place + 1] : [...head.keys()]).filter((column) => column && row?.[column] != null);
    tooltip.hidden = !columns.length;
    if (!columns.length) return;
    const line = (column) => element("div", {}, name(head[column]), element("b", {}, row[column]));
    tooltip.replaceChildren(element("strong", {}, name(row[0])), ...columns.map(line));
    const room = plot.over.clientWidth - tooltip.offsetWidth;
    tooltip.style.left = `${x + 14 < room ? x + 14 : Math.max(-40, x - 14 - tooltip.offsetWidth)}px`;
    tooltip.style.top = `${y + 14}px`;
  };
}
