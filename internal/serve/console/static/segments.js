// Cuts a decoded ID into segments to draw: {name, hue, value}, and for a field of
// bits also bits, as a string of 0 and 1.

const uuid = (high, middle, low) => `${high},version:4,${middle}:12,variant:2,${low}`;
const layouts = {
  uuid1: uuid("time low:32,time middle:16", "time high", "clock sequence:14,node:48"),
  uuid4: uuid("random:48", "random", "random:62"),
  uuid7: uuid("time:48", "random", "random:62"),
  ulid: "time:48,random:80",
};
const otherUUID = uuid("data:48", "data", "data:62");
const crockford = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

const dateFields = { yyyy: "year", yy: "year", MM: "month", dd: "day", HH: "hour", mm: "minute", ss: "second", SSS: "ms" };
const namedFields = { seq: "counter", node: "node", rand: "random", check: "check", scope: "scope" };

/** Returns the segments of the API's parts. A serial needs its template. */
export function segments({ id, kind, layout }, template) {
  if (template) return serial(id, template);
  if (kind === "counter") return [{ name: "counter", hue: hue("counter"), value: id }];
  if (layout) return bitFields(BigInt(id), 64, layout, 10);
  const value = kind === "ulid"
    ? [...id.toUpperCase()].reduce((sum, digit) => sum * 32n + BigInt(crockford.indexOf(digit)), 0n)
    : BigInt(`0x${id.replaceAll("-", "")}`);
  return bitFields(value, 128, layouts[kind] ?? otherUUID, 16);
}

function bitFields(value, width, layout, radix) {
  const fields = layout.split(",").map((field) => field.split(":")).map(([name, size]) => [name, Number(size)]);
  const spare = fields.reduce((left, [, size]) => left - size, width);
  if (spare) fields.unshift([spare === 1 ? "sign" : "unused", spare]);
  const all = value.toString(2).padStart(width, "0");
  let at = 0;
  return fields.map(([name, size]) => {
    const bits = all.slice(at, (at += size));
    return { name, hue: hue(name), bits, value: (radix === 16 ? "0x" : "") + BigInt(`0b${bits}`).toString(radix) };
  });
}

// The server has checked the template and the ID, so only the widths matter here.
function serial(id, template) {
  const fields = template.match(/\{[^}]*\}|[^{]+/g).flatMap(templateFields);
  // At most one field varies in width, and it has what the others leave.
  const varying = fields.reduce((left, [, size]) => left - size, id.length);
  let at = 0;
  return fields.map(([name, size]) => ({ name, hue: hue(name), value: id.slice(at, (at += size || varying)) }));
}

/** Returns [name, width] pairs for literal text or a pair of braces. A width of 0 varies. */
function templateFields(piece) {
  if (!piece.startsWith("{")) return [["text", piece.length]];
  const body = piece.slice(1, -1).trim();
  const [word, width = 0] = body.split(":");
  const name = namedFields[word.trim().toLowerCase()];
  if (name) return [[name, name === "check" ? 1 : Number(width)]];
  return body.match(/(.)\1*/g).map((run) => [dateFields[run] ?? "text", run.length]);
}

function hue(name) {
  if (name.startsWith("time") || Object.values(dateFields).includes(name)) return "when";
  if (["counter", "sequence", "clock sequence"].includes(name)) return "count";
  if (["text", "sign", "unused", "version", "variant"].includes(name)) return "fixed";
  return ["random", "data", "check", "datacenter", "process"].includes(name) ? "other" : "where";
}
