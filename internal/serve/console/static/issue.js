// The card that issues IDs by hand.

import { api, Problem } from "./api.js";
import { el, href } from "./dom.js";
import { clearErrors, field, form, showError, values } from "./form.js";
import { takesDate } from "./format.js";
import { encodings, numeric } from "./kinds.js";
import { card } from "./widgets.js";

const kept = 5;

export function issueCard({ name, spec, user, scopeBox, chooseScope, refresh }) {
  const issued = el("ol.issued", { id: "issued", "aria-live": "polite", "aria-label": "IDs issued here, newest first" });
  const mayDecode = !spec.hide || user.role === "admin";

  async function issue(typed) {
    // The scope is the one that the user sees in the box, shown yet or not.
    const scope = scopeBox ? values(scopeBox).scope : "";
    try {
      if (scopeBox) clearErrors(scopeBox);
      if (scopeBox && !scope) throw new Problem("an ID belongs to a scope: enter one", { field: "scope" });
      await chooseScope(scope);
    } catch (error) {
      showError(scopeBox, error)?.focus();
      return;
    }
    const { ids: [id] } = await api.next(name, { scope, ...typed });
    issued.prepend(el("li", el("code", id),
      mayDecode && el("a", { href: href("decode", { id, name, encoding: typed.encoding }), "aria-label": `Decode ${id}` }, "Decode")));
    issued.children[kept]?.remove();
    refresh();
  }

  return card("Issue",
    form("form.issue", issue,
      takesDate(spec) && field("date", "Date", { placeholder: "Today", hint: "The document’s day, such as 2026-03-31." }),
      spec.shards && field("shard_key", "Shard key", { inputmode: "numeric", hint: "Such as the customer’s number." }),
      numeric.includes(spec.kind) && field("encoding", "Encoding", { options: [["", "decimal"], ...encodings.map((name) => [name, name])] }),
      el("p.muted", "Takes a real ID, which nobody else will get."), el("button.primary", { id: "issue" }, "Issue an ID")),
    issued);
}
