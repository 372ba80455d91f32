// Charts, drawn by uPlot. Names reach the page only as canvas text or text nodes.
import { element } from "./base.js";
import { number } from "./language.js";

const FONT = "12px system-ui, sans-serif";
const STEPS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1];
const WHOLE_STEPS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((power) => [power, 2 * power, 5 * power]);
const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: FONT });
const colour = (token) => getComputedStyle(document.documentElement).getPropertyValue(`--${token}`).trim();
const widest = (labels) => Math.ceil(Math.max(0, ...labels.map((label) => ruler.measureText(label).width)));
const places = (labels) => labels.map((_, place) => place);

/**
 * Lines with their 95% intervals as bands. `support` adds a low bar of counts under each place. `top` ends the scale,
 * for shares that may be tiny. `ticks` are the places to name, and `marked` is one to point out. With `counts`, the
 * values are whole numbers from zero up.
 */
export function lines({ labels, series, support, share, counts, fromZero, top, ticks, marked, format, xTitle, height = 260 }, width) {
  const data = series.flatMap(({ values, intervals }) => [values, ...[1, 0].map((end) => intervals.map((each) => each?.[end] ?? null))]);
  const edge = { points: { show: false }, width: 0 };
  const line = ({ token, dashed }) => ({
    stroke: colour(token), width: 2, dash: dashed && [5 * devicePixelRatio, 4 * devicePixelRatio],
    points: { show: true, size: width / labels.length > 20 ? 6 : 3, width: 0, fill: colour(token) },
  });
  const most = support && Math.max(1, ...support.values);
  const range = share ? (_, low, high) => [fromZero ? 0 : Math.max(0, low - 0.02), Math.min(1, Math.max(0.1, high + 0.02))]
    : (_, low, high) => uPlot.rangeNum(Math.min(low, -0.02), Math.max(high, 0.02), 0.1, true);
  const highest = counts && Math.max(1, ...series.flatMap(({ values }) => values));
  const steps = counts ? { size: widest([format(highest)]) + 24, incrs: WHOLE_STEPS } : { size: 48, incrs: STEPS.filter((step) => top || step >= 0.01) };
  const plot = chart(labels, width, height, {
    scales: { y: { range: top || counts ? [0, top ?? 1.05 * highest] : range }, count: { range: [0, 5 * most] } },
    axes: [
      { ...placeAxis(labels, width - 90, xTitle), ...(ticks && labelled(labels, ticks)) },
      axis({ ...steps, space: 24, values: (_, values) => values.map(format) }),
      support && axis({ scale: "count", side: 1, size: 50, splits: () => [0, most], values: (_, values) => values.map(number), grid: { show: false } }),
    ],
    series: [...series.flatMap((each) => [line(each), { ...edge }, { ...edge }]), support && bars(`${colour("edge")}66`, "count")],
    bands: series.map(({ token }, index) => ({ series: [3 * index + 2, 3 * index + 3], fill: `${colour(token)}26` })),
    draw: (plot) => {
      if (!share) zeroLine(plot);
      if (marked != null) markPlace(plot, marked);
      series.forEach((each) => whiskers(plot, each));
    },
  }, support ? [...data, support.values] : data);
  return { plot, key: [...series, support].filter(Boolean).map(({ name, token = "edge" }) => swatch(token, name)) };
}

/** For each place, a bar of shares that add up to one. */
export function stacked({ labels, rows, values, format, height = 260 }, width) {
  const tops = values.map((_, row) => places(labels).map((place) => values.slice(0, row + 1).reduce((sum, each) => sum + each[place], 0)));
  const plot = chart(labels, width, height, {
    scales: { y: { range: [0, 1] } },
    axes: [placeAxis(labels, width - 60), axis({ size: 48, values: (_, ticks) => ticks.map(format) })],
    series: rows.map((_, row) => bars(colour(`class-${row}`), "y")).reverse(), // The tallest first, to lie behind.
  }, tops.reverse());
  return { plot, key: rows.map((name, row) => swatch(`class-${row}`, name)) };
}

/** `values[row][place]` as colour, and as a figure where one fits. Rows and columns of classes are all named. */
export function heatMap({ labels, rows, values, format, range, named, upright, xTitle, yTitle }, width) {
  const short = rows.map((row) => shorten(row, Math.min(150, width / 4)));
  const left = widest(short) + 12;
  const rowHeight = Math.min(44, Math.max(named ? 13 : 0, 240 / rows.length));
  const below = placeAxis(labels, width - left - 60, xTitle, upright);
  const plot = chart(labels, width, Math.ceil(rows.length * rowHeight) + below.size + (xTitle ? 28 : 8), {
    scales: { y: { range: [-0.5, rows.length - 0.5], dir: -1 } },
    axes: [below, axis({ ...thinned(short, Math.ceil((named ? 13 : 20) / rowHeight)), size: left, label: yTitle })],
    series: [{ paths: () => null, points: { show: false } }],
    draw: (plot) => cells(plot, values, range, format),
  }, [labels.map(() => 0)]);
  return { plot, key: [element("span", {}, format(range[0]), element("i", { class: "ramp" }), format(range[1]))] };
}

function chart(labels, width, height, { scales, axes, series, bands, draw = () => {} }, data) {
  // The last label is centred on its place, so it may reach past the plot.
  const overhang = Math.ceil(Math.max(8, (Math.min(100, widest(labels.slice(-1))) - (0.6 * width) / labels.length) / 2 + 2));
  return new uPlot({
    width, height, bands,
    padding: [8, overhang, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false, y: false } },
    scales: { x: { time: false, range: [-0.5, labels.length - 0.5] }, ...scales },
    axes: axes.filter(Boolean),
    series: [{}, ...series.filter(Boolean)],
    hooks: { draw: [draw] },
  }, [places(labels), ...data]);
}

function axis(options) {
  const grid = { stroke: colour("line"), width: 1 };
  return { font: FONT, labelFont: FONT, labelSize: 20, stroke: colour("muted"), grid, ticks: { show: false }, ...options };
}

/** Every `step`th label, counted from the last, since the newest matters most. */
function thinned(labels, step) {
  return labelled(labels, places(labels).filter((place) => (labels.length - 1 - place) % step === 0));
}

function labelled(labels, shown) {
  return { splits: () => shown, values: () => shown.map((place) => labels[place]), grid: { show: false }, space: 1 };
}

function placeAxis(labels, width, label, mayStandUpright = false) {
  const short = labels.map((each) => shorten(each, 100));
  const slot = width / labels.length;
  const upright = mayStandUpright && widest(short) + 8 > slot;
  const step = Math.ceil((upright ? 12 : widest(short) + (mayStandUpright ? 8 : 14)) / slot);
  return axis({ ...thinned(short, Math.max(1, step)), label, rotate: upright ? 90 : 0, size: upright ? widest(short) + 12 : 26 });
}

function shorten(label, width) {
  const letters = [...label.replace(/\s+/g, " ")];
  if (widest([letters.join("")]) <= width) return letters.join("");
  while (letters.length && widest([`${letters.join("")}…`]) > width) letters.pop();
  return `${letters.join("")}…`;
}

function bars(fill, scale) {
  return { scale, fill, width: 0, paths: uPlot.paths.bars({ size: [0.8, 56] }), points: { show: false } };
}

function swatch(token, name) {
  const mark = element("i");
  mark.style.background = `var(--${token})`;
  return element("span", {}, mark, element("bdi", {}, name));
}

function zeroLine(plot) {
  plot.ctx.save();
  plot.ctx.fillStyle = colour("edge");
  plot.ctx.fillRect(plot.bbox.left, Math.round(plot.valToPos(0, "y", true)), plot.bbox.width, devicePixelRatio);
  plot.ctx.restore();
}

function markPlace(plot, place) {
  plot.ctx.save();
  plot.ctx.fillStyle = colour("text");
  plot.ctx.fillRect(Math.round(plot.valToPos(place, "x", true)), plot.bbox.top, devicePixelRatio, plot.bbox.height);
  plot.ctx.restore();
}

/** A band needs two places, so an interval without a neighbour is drawn as a bar. */
function whiskers(plot, { intervals, token }) {
  plot.ctx.save();
  plot.ctx.fillStyle = `${colour(token)}40`;
  intervals.forEach((interval, place) => {
    if (!interval || intervals[place - 1] || intervals[place + 1]) return;
    const [low, high] = interval.map((end) => plot.valToPos(end, "y", true));
    plot.ctx.fillRect(plot.valToPos(place, "x", true) - 4 * devicePixelRatio, high, 8 * devicePixelRatio, low - high);
  });
  plot.ctx.restore();
}

function cells({ ctx, bbox, data }, values, [low, high], format) {
  const [width, height] = [bbox.width / data[0].length, bbox.height / values.length];
  const gap = Math.min(width, height) > 9 * devicePixelRatio ? devicePixelRatio : 0;
  const written = height >= 18 * devicePixelRatio && width >= (widest([format(high)]) + 6) * devicePixelRatio;
  const [fill, onStrong, onWeak] = ["accent", "on-accent", "text"].map(colour);
  ctx.save();
  Object.assign(ctx, { font: FONT.replace("12", 12 * devicePixelRatio), textAlign: "center", textBaseline: "middle" });
  values.forEach((row, down) => row.forEach((value, across) => {
    if (value == null) return;
    const [x, nextX] = [across, across + 1].map((edge) => Math.round(bbox.left + edge * width));
    const [y, nextY] = [down, down + 1].map((edge) => Math.round(bbox.top + edge * height));
    const strength = 0.1 + 0.9 * (high > low ? (value - low) / (high - low) : 0.5);
    Object.assign(ctx, { globalAlpha: strength, fillStyle: fill });
    ctx.fillRect(x, y, nextX - x - gap, nextY - y - gap);
    if (!written) return;
    Object.assign(ctx, { globalAlpha: 1, fillStyle: strength > 0.65 ? onStrong : onWeak });
    ctx.fillText(format(value), x + width / 2, y + height / 2);
  }));
  ctx.restore();
}
