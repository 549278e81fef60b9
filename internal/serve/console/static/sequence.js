// The page of one sequence.

import { api } from "./api.js";
import { el, refill, href } from "./dom.js";
import { field, form } from "./form.js";
import { capacity, date, fieldLabel, number, rate, runsOut, scoped, time } from "./format.js";
import { issueCard } from "./issue.js";
import { latest, repeat } from "./tasks.js";
import { usageCard } from "./usage.js";
import { badge, card, facts, failure, meter, title, warnings } from "./widgets.js";

export async function sequencePage({ params: { name = "", scope: firstScope = "" }, user, signal }) {
  let scope = firstScope;
  const status = await api.status(name, scope);
  const { spec } = status;

  const notices = el("div.notices");
  const tiles = el("dl.tiles", { id: "tiles" });
  const specs = el("div", { id: "spec" });
  const usage = usageCard(name, spec.zone, () => scope, signal);

  function show(status) {
    refill(notices, status.retired && el("p.notice", "This sequence is retired and issues no more IDs."), warnings(status.warnings));
    refill(tiles, tilesOf(status));
    refill(specs, specOf(status));
  }
  const load = latest(() => api.status(name, scope), show, (error) => refill(notices, failure(error)));
  const refresh = () => Promise.all([load(), usage.load()]);

  async function chooseScope(typed) {
    if (typed === scope) return;
    await api.status(name, typed); // refuses a wrong scope before it is kept
    if (signal.aborted) return;
    scope = typed;
    history.replaceState(null, "", href("sequence", { name, scope }));
    await refresh();
  }

  const scopeBox = scoped(spec) && form("form.scope", (values) => chooseScope(values.scope),
    field("scope", "Scope", { value: scope, placeholder: "All scopes", suggestions: spec.scopes }), el("button", "Show"));

  show(status);
  repeat(refresh, signal);
  return [
    el("a.back", { href: "#/" }, "Sequences"),
    el("div.heading",
      el("div", el("div.name", title(name), badge(spec.kind)), spec.description && el("p.muted", { id: "description" }, spec.description)),
      scopeBox),
    notices,
    tiles,
    el("div.columns", usage.node, el("div.stack",
      user.role !== "read" && !status.retired && issueCard({ name, spec, user, scopeBox, chooseScope, refresh }),
      card("Spec", specs))),
  ];
}

function tilesOf(status) {
  const tile = (name, value, note, tone = "plain") => el("div.card", el("dt", name), el(`dd.figure.${tone}`, value), el("dd.muted", note));
  const end = runsOut(status);
  const counted = status.used !== undefined;
  const none = scoped(status.spec) ? "Choose a scope to see its counter" : "This sequence shows no counter";
  return [
    tile("Rate", rate(status.rate), "On average since yesterday"),
    tile("Position", counted ? number(status.position) : "–", !counted ? none : status.period ? `Last reserved in ${status.period}` : "Last reserved"),
    tile("Used", counted ? meter(status.used) : "–", counted ? `${number(status.left)} left` : none),
    tile("Runs out", end.text, !status.retired && (time(status.runs_out) ?? "At the present rate"), end.tone),
  ];
}

function spell(name, value) {
  if (name === "template") return el("code", value);
  if (Array.isArray(value)) return value.join(", ");
  return value === true ? "yes" : String(value);
}

function specOf(status) {
  const { kind, description, ...fields } = status.spec;
  return facts([
    ["Looks like", el("code", status.example)],
    ...Object.entries(fields).map(([name, value]) => [fieldLabel(name), spell(name, value)]),
    ["Capacity", capacity(status)],
    ["Ends", date(status.ends)],
    ["Defined", date(status.created)],
  ]);
}
