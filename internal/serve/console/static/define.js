// The page that defines a sequence.

import { api, Problem } from "./api.js";
import { el, fill, href } from "./dom.js";
import { clearErrors, field, form, showError, values } from "./form.js";
import { capacity, date, fieldLabel } from "./format.js";
import { fields, kinds } from "./kinds.js";
import { debounce, latest } from "./tasks.js";
import { card, empty, facts, title, warnings } from "./widgets.js";

export function definePage({ user, signal }) {
  const heading = [el("a.back", { href: "#/" }, "Sequences"), el("div.heading", title("New sequence"))];
  if (user.role !== "admin") {
    return [heading, el("div.card", empty("This needs the admin role", el("p", `Your token has the role ${user.role}.`)))];
  }

  const group = (wanted) => Object.entries(fields)
    .filter(([, { rare = false }]) => rare === wanted)
    .map(([name, { kinds, rare, ...settings }]) => field(name, fieldLabel(name), settings));
  const more = el("details", el("summary", "More settings"), el("div.fields", group(true)));
  const preview = el("div", { id: "preview", "aria-live": "polite" });

  const node = form("form.define", define,
    el("div.card",
      el("div.fields",
        field("name", "Name", { required: true, hint: "Letters, digits and _ - . :" }),
        field("kind", "Kind", { options: Object.keys(kinds).map((kind) => [kind, kind]), onchange: showKind }),
        field("description", "Description", { spellcheck: "true", autocapitalize: "sentences", placeholder: "Optional" }),
        group(false)),
      more),
    card("Preview", preview),
    el("div.actions", el("button.primary", { id: "submit" }, "Define sequence"),
      el("p.hint", "Afterwards, only the order, runway, keep, description, scopes and max can change.")));

  function showKind() {
    const kind = node.elements.kind.value;
    fill(node.querySelector("#kind-hint"), kinds[kind]);
    for (const [name, { kinds }] of Object.entries(fields)) {
      const control = node.elements[name];
      control.disabled = control.parentNode.hidden = !kinds.includes(kind);
    }
    more.hidden = !more.querySelector(":enabled:is(input, select)");
  }

  // A form that is not filled in yet has no error to show.
  const ask = (spec) => (spec.kind === "serial" && !spec.template ? null : api.preview(spec));
  const update = latest(() => ask(specOf(values(node))), (status) => {
    clearErrors(node, "name");
    fill(preview, status ? previewOf(status) : el("p.muted", "Write a template to see its IDs."));
  }, (error) => {
    clearErrors(node, "name");
    showError(node, error);
    fill(preview, el("p.muted", "No preview until the error is mended."));
  });
  const updateSoon = debounce(() => signal.aborted || update());
  node.addEventListener("input", ({ target }) => (target.name === "name" ? clearErrors(target.parentNode) : updateSoon()));

  async function define(typed) {
    // A preview that came later would wipe this call's error.
    updateSoon.cancel();
    await update();
    const taken = (message) => new Problem(message, { field: "name" });
    const created = await api.define(typed.name, specOf(typed)).catch((error) => {
      throw [409, 410, 412].includes(error.status) ? taken(error.message) : error;
    });
    if (!created) throw taken("a sequence has this name already, and was left as it is: choose another name");
    if (!signal.aborted) location.hash = href("sequence", { name: typed.name });
  }

  showKind();
  update();
  return [heading, node];
}

function specOf({ name, ...typed }) {
  return Object.fromEntries(Object.entries(typed).filter(([, value]) => value));
}

function previewOf(status) {
  return [
    el("p.example", el("code", status.example)),
    el("p.hint", "An example. Nothing has been issued."),
    facts([["Capacity", capacity(status)], ["Reset", status.spec.reset], ["Zone", status.spec.zone], ["Ends", date(status.ends)]]),
    warnings(status.warnings),
  ];
}
