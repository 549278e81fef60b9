// The page that lists the sequences.

import { api } from "./api.js";
import { announce, el, fill, href, refill } from "./dom.js";
import { rate, runsOut, scoped, sentence } from "./format.js";
import { debounce, latest, repeat } from "./tasks.js";
import { badge, empty, failure, loading, meter, table, title } from "./widgets.js";

const pageSize = 25;

export function listPage({ user, signal }) {
  // The API pages only forwards, so trail holds the name that each page so far
  // came after. It lives in the history, so that Back returns to the same page.
  let { match = "", trail = [] } = history.state ?? {};
  let nextName;

  const results = el("div.sequences", { id: "results" }, loading());
  const search = el("input", {
    id: "search", type: "search", value: match, maxlength: 128, autocomplete: "off",
    placeholder: "Search", "aria-label": "Search names and descriptions",
    oninput: debounce(() => signal.aborted || go(search.value.trim(), [])),
  });
  const place = el("span.muted");
  const previous = el("button", { id: "previous", onclick: () => trail.length && go(match, trail.slice(0, -1)) }, "Previous");
  const next = el("button", { id: "next", onclick: () => nextName && go(match, [...trail, nextName]) }, "Next");
  const pager = el("nav.pager", { "aria-label": "Pages", hidden: true }, place, previous, next);

  const load = latest(() => api.list({ match, after: trail.at(-1), limit: pageSize }), show, (error) => {
    pager.hidden = true;
    refill(results, failure(error, load));
  });

  function show({ sequences, next: name }) {
    nextName = name;
    refill(results, sequences?.length
      ? table("Sequences", ["Name", "Kind", "Looks like", "Rate", "Used", "Runs out"], sequences.map(row))
      : nothing(match, user));
    const first = trail.length * pageSize;
    fill(place, sequences?.length ? `Sequences ${first + 1} to ${first + sequences.length}` : "No sequences");
    // A disabled button would drop the keyboard's focus.
    previous.ariaDisabled = String(!trail.length);
    next.ariaDisabled = String(!nextName);
    pager.hidden = !trail.length && !nextName;
  }

  async function go(...to) {
    [match, trail] = to;
    nextName = undefined;
    history.replaceState({ match, trail }, "");
    await load();
    announce(place.textContent);
  }

  load();
  repeat(() => results.contains(document.activeElement) || load(), signal);
  return [
    el("div.heading", title("Sequences"), el("div.tools", search,
      user.role === "admin" && el("a.button.primary", { id: "define", href: href("define") }, "New sequence"))),
    el("div.card.flush", results, pager),
  ];
}

function row(status) {
  const { name, spec } = status;
  if (status.error) {
    return [[name, el("span.description", sentence(status.error))], badge("Unusable", "bad"), "–", "–", "–", "–"];
  }
  const end = runsOut(status);
  return [
    [
      el("a", { href: href("sequence", { name }) }, name), " ",
      status.warnings && badge("Warning", "warn"),
      spec.description && el("span.description", spec.description),
    ],
    badge(spec.kind),
    el("code", status.example),
    rate(status.rate),
    status.used === undefined ? el("span.muted", scoped(spec) ? "By scope" : "No counter") : meter(status.used),
    end.tone ? badge(end.text, end.tone) : el("span.muted", end.text),
  ];
}

function nothing(match, user) {
  if (match) return empty("No sequence matches", el("p", `No name or description holds “${match}”.`));
  return empty("No sequences yet", el("p", user.role === "admin"
    ? "Choose “New sequence” to define the first."
    : "Those that your token covers appear here once an admin has defined them."));
}
