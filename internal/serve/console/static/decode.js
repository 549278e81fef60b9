// The page that takes an ID apart.

import { api, Problem } from "./api.js";
import { announce, el, fill, href } from "./dom.js";
import { field, form } from "./form.js";
import { capital, number, time } from "./format.js";
import { layouts } from "./kinds.js";
import { segments } from "./segments.js";
import { debounce, latest } from "./tasks.js";
import { badge, empty, facts, table, title } from "./widgets.js";

export function decodePage({ params, signal }) {
  const result = el("section.card", { id: "parts", "aria-label": "The ID’s parts" }, prompt());

  async function decode({ id, name, layout }) {
    fill(result, prompt());
    if (name && layout) throw new Problem("a sequence has its own layout: clear one of the two", { field: "layout" });
    const parts = await api.decode(id, name, layout);
    const template = parts.kind === "serial" && (await api.status(name)).spec.template;
    if (signal.aborted) return;
    history.replaceState(null, "", href("decode", { id, name, layout }));
    fill(result, drawing(parts, segments(parts, template)));
    announce(`Decoded as a ${parts.kind}. Its parts follow the form.`);
  }

  const node = form("form.card.decoder", decode,
    field("id", "ID", { value: params.id, class: "mono", maxlength: 256, hint: "A UUID or a ULID needs nothing else." }),
    field("name", "Sequence", { value: params.name, suggestions: [], oninput: debounce(() => suggest()), hint: "The one that issued it." }),
    field("layout", "Or a layout", { value: params.layout, suggestions: layouts, hint: "For a snowflake from elsewhere." }),
    el("button.primary", { id: "decode" }, "Decode"));

  const names = node.querySelector("#name-list");
  const suggest = latest(() => api.list({ match: node.elements.name.value.trim(), limit: 10 }),
    ({ sequences }) => fill(names, sequences?.map(({ name }) => el("option", { value: name }))),
    () => fill(names));

  suggest();
  // A form submits only once it is in the page.
  if (params.id) setTimeout(() => node.isConnected && node.requestSubmit());
  return [el("div.heading", title("Decode an ID")), el("div.stack", node, result)];
}

function prompt() {
  return empty("See what an ID says", el("p", "Its time, its counter, and the machine or scope that it came from."));
}

function drawing(parts, list) {
  const inBits = Boolean(list[0].bits);
  return [
    el("div.name", el("h2", el("code", parts.id)), badge(parts.kind)),
    el(`div.drawing.${inBits ? "bits" : "text"}`, { "aria-hidden": "true" }, list.map(inBits ? bitField : textField)),
    el("div.columns",
      table("Parts", ["Part", inBits ? "Bits" : "Length", "Value"], list.map(({ name, hue, bits, value }) =>
        [el(`span.key.${hue}`, capital(name)), String((bits ?? [...value]).length), el("code", value)])),
      el("div",
        facts([
          ["Time", time(parts.time)], ["Period", parts.period], ["Scope", parts.scope],
          ["Counter", parts.counter && number(parts.counter)],
        ]),
        el("p.hint", "That an ID decodes does not mean that it was issued."))),
  ];
}

function bitField({ name, hue, bits }) {
  const node = el(`div.${hue}`, { title: name },
    el("div.cells", [...bits].map((bit) => el(bit === "1" ? "span.set" : "span"))),
    el("span.label", name));
  node.style.flexGrow = bits.length;
  return node;
}

function textField({ name, hue, value }) {
  return el(`div.${hue}`, el("code", value), el("span.label", hue !== "fixed" && name));
}
