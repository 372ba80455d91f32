// What a wanted precision would automate, in words and as a chart. A point is one of a curve of GET /admin/automation.
import { finePercent } from "./automation.js";
import { line, lineChart } from "./figures.js";
import { plural, t, tenthPercent } from "./language.js";

const TYPICAL_REPORTS = 1000;
const TOO_LITTLE = t("There is too little evidence for this class so far, so officers decide all its reports.");

const isReached = ({ threshold }) => threshold != null;

/** The curve's point for a precision. Between two it takes the stricter, so that the page promises no more than will happen. */
export const pointFor = ({ points }, precision) => points.find(({ wanted_precision }) => wanted_precision >= precision);

/** Shares of all reports. A point's own share includes the audits, which officers decide. */
function sharesOf({ share, precision }, auditShare) {
  const automatic = share * (1 - auditShare);
  return { automatic, wrong: automatic * (1 - (precision ?? 1)) };
}

/** What these points would automate together. */
export function inNumbers(points, auditShare, lastWeek) {
  const shares = points.map((point) => sharesOf(point, auditShare));
  const [automatic, wrong] = ["automatic", "wrong"].map((field) =>
    Math.round((lastWeek || TYPICAL_REPORTS) * shares.reduce((sum, each) => sum + each[field], 0)));
  const reports = lastWeek
    ? plural("About {automatic} of last week's {count} report", "About {automatic} of last week's {count} reports", lastWeek, { automatic })
    : t("About {automatic} of every {count} reports", { automatic, count: TYPICAL_REPORTS });
  if (!automatic) return `${reports}.`;
  return wrong ? t("{reports}; about {wrong} of them wrongly.", { reports, wrong }) : t("{reports}; hardly any of them wrongly.", { reports });
}

export function meaning(curve, precision, auditShare, lastWeek) {
  const [point, best] = [pointFor(curve, precision), curve.points.findLast(isReached)];
  if (!best) return TOO_LITTLE;
  if (!isReached(point)) {
    return t("{precision} cannot be reached yet: there is too little evidence for more than {best}.",
      { precision: finePercent(precision), best: finePercent(best.wanted_precision) });
  }
  const numbers = inNumbers([point], auditShare, lastWeek);
  return point.wanted_precision === precision ? numbers : `${numbers} ${t("Estimated for {precision}.", { precision: finePercent(point.wanted_precision) })}`;
}

/** For `showFigure`. The chosen precision, if there is one, is marked. */
export function tradeoff(curve, precision, auditShare) {
  const { points } = curve;
  if (!points.some(isReached)) return TOO_LITTLE;
  const shares = points.map((point) => sharesOf(point, auditShare));
  const series = [line(t("Decided automatically"), "accent", shares, "automatic"), { ...line(t("Decided wrongly"), "second", shares, "wrong"), dashed: true }];
  const wanted = points.map(({ wanted_precision }) => wanted_precision);
  return lineChart(t("Wanted precision"), wanted.map(finePercent), series, {
    share: true,
    top: Math.min(1, Math.max(0.004, 1.1 * shares[0].automatic)),
    ticks: [0.5, 0.6, 0.7, 0.8, 0.9, 0.99].map((each) => wanted.indexOf(each)),
    marked: precision && points.indexOf(pointFor(curve, precision)),
    format: tenthPercent,
    xTitle: t("Wanted precision"),
    height: 240,
  });
}
