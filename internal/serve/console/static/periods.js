// The calendar behind the chart.

const lengths = { day: "2026-12-25".length, month: "2026-12".length, year: "2026".length };

/** How many periods the chart shows. */
export const spans = { day: 30, month: 12, year: 10 };

/** Returns today's date in a sequence's zone, which is an IANA name or an offset. */
export function today(zone = "UTC") {
  const now = new Date();
  const [, sign, hours, minutes] = zone.match(/^([+-])(\d\d):(\d\d)$/) ?? [];
  if (sign) return new Date(+now + Number(sign + (hours * 60 + Number(minutes))) * 60_000).toISOString().slice(0, lengths.day);
  const parts = new Intl.DateTimeFormat("en", { timeZone: zone, year: "numeric", month: "2-digit", day: "2-digit" }).formatToParts(now);
  return ["year", "month", "day"].map((type) => parts.find((part) => part.type === type).value).join("-");
}

/** Returns the chart's periods, oldest first, ending with the one that holds last. */
export function periodsTo(last, by) {
  const [year, month = 1, day = 1] = last.slice(0, lengths[by]).split("-").map(Number);
  return Array.from({ length: spans[by] }, (_, i) => {
    const back = (unit) => (unit === by ? spans[by] - 1 - i : 0);
    return new Date(Date.UTC(year - back("year"), month - 1 - back("month"), day - back("day"))).toISOString().slice(0, lengths[by]);
  });
}

/** Adds the periods that the API leaves out because nothing happened in them. */
export function zeroFill(stats, by, date) {
  const known = new Map(stats.map((stat) => [stat.period, stat]));
  // The server's clock may be ahead of the browser's.
  const last = [date, stats.at(-1)?.period ?? ""].sort().at(-1);
  return periodsTo(last, by).map((period) => known.get(period) ?? { period, issued: 0 });
}

/** Spells a period briefly, for an axis. */
export function label(period) {
  if (period.length === lengths.year) return period;
  const detail = period.length === lengths.day ? { day: "numeric" } : { year: "numeric" };
  return new Date(period).toLocaleDateString("en", { timeZone: "UTC", month: "short", ...detail });
}
