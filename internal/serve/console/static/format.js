// Spells numbers, times and messages for people.

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const relative = new Intl.RelativeTimeFormat("en");
const seconds = { year: 31_557_600, month: 2_629_800, day: 86_400, hour: 3600, minute: 60, second: 1 };

/** Spells a whole number exactly. The API sends those that may exceed 2^53 as strings. */
export function number(value) {
  return whole.format(BigInt(value));
}

export function compact(value) {
  return short.format(value);
}

/** Rounds down, so that only a spent counter reads 100%. */
export function percent(share) {
  return share > 0 && share < 0.001 ? "<0.1%" : `${Math.floor(share * 1000 + 1e-9) / 10}%`;
}

/** Spells a rate in the smallest unit of time that sees an ID. */
export function rate(perSecond) {
  if (!perSecond) return "Idle";
  const unit = ["second", "minute", "hour"].find((unit) => perSecond * seconds[unit] >= 1) ?? "day";
  return `${compact(perSecond * seconds[unit])} / ${{ second: "s", minute: "min" }[unit] ?? unit}`;
}

/** Spells an RFC 3339 time from the API, which is in UTC. */
export function time(text) {
  return text && text.replace("T", " ").replace("Z", " UTC");
}

export function date(text) {
  return text?.split("T")[0];
}

/** Says when a sequence runs out: the words, and how much that should worry. */
export function runsOut(status) {
  if (status.retired) return { text: "Retired" };
  if (status.left === "0") return { text: "Spent", tone: "bad" };
  // Only the kinds with a counter have an order, and without its state nothing can be foreseen.
  if (!status.runs_out && status.spec.order && !status.left) return { text: scoped(status.spec) ? "By scope" : "Unknown" };
  if (!status.runs_out) return { text: "Not in sight" };
  const left = (Date.parse(status.runs_out) - Date.now()) / 1000;
  if (left <= 0) return { text: "Ran out", tone: "bad" };
  const unit = Object.keys(seconds).find((unit) => left >= 2 * seconds[unit]) ?? "second";
  return {
    text: capital(relative.format(Math.floor(left / seconds[unit]), unit)),
    tone: left < seconds.day ? "bad" : left < seconds.year ? "warn" : undefined,
  };
}

/** Says what a status's capacity counts. */
export function capacity({ capacity, spec }) {
  if (!capacity) return undefined;
  if (spec.kind === "snowflake") return `${number(capacity)} per worker every ${spec.tick}`;
  const per = [spec.reset !== "never" && spec.reset, scoped(spec) && "scope"].filter(Boolean);
  return number(capacity) + (per.length ? ` per ${per.join(" and ")}` : "");
}

export function scoped(spec) {
  return /\{\s*scope\s*\}/i.test(spec.template ?? "");
}

/** Spells the name of a spec's field as a label. */
export function fieldLabel(name) {
  return capital(name.replaceAll("_", " "));
}

/** Whether a call may give a date: the template prints one, and no time of day. */
export function takesDate({ template = "" }) {
  const dates = (template.match(/\{[^}]*\}/g) ?? []).filter((field) => !/^\{\s*(seq|scope|shard|node|rand|check)/i.test(field));
  return dates.length > 0 && !dates.some((field) => /HH|mm|ss|SSS/.test(field));
}

export function capital(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Turns a message into a sentence. A first word that is an address or an ID keeps its case. */
export function sentence(text) {
  return (/^[a-z]+ /.test(text) ? capital(text) : text) + (/[.!?]$/.test(text) ? "" : ".");
}
