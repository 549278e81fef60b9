// Finds out who the user is, and shows the page that the address names.

import { api, events, token } from "./api.js";
import { el, fill } from "./dom.js";
import { listPage } from "./list.js";
import { signInPage } from "./signin.js";
import { healthBadge, storesPage } from "./stores.js";
import { latest, repeat } from "./tasks.js";
import { badge, empty, failure, loading, title } from "./widgets.js";

/** Loads a page's code at its first use, so that the list does not wait for the chart library. */
const later = (file, name) => async (context) => {
  const module = await import(file).catch(() => {
    throw new Error("the server did not answer: check that it is running, and reload this page");
  });
  return module[name](context);
};

// A page takes {params, user, signal} and returns its content. The signal aborts
// when the user leaves it.
const pages = new Map([
  ["", { render: listPage, tab: "sequences" }],
  ["sequence", { render: later("./sequence.js", "sequencePage"), tab: "sequences" }],
  ["define", { render: later("./define.js", "definePage"), tab: "sequences" }],
  ["decode", { render: later("./decode.js", "decodePage"), tab: "decode" }],
  ["stores", { render: storesPage, tab: "stores" }],
]);

const [main, nav, account, health] = ["main", "nav", "account", "health"].map((id) => document.getElementById(id));
const home = () => el("p", el("a", { href: "#/" }, "Go to the sequences"));
const missingPage = () => [title("No such page"), empty("The console has nothing at this address", home())];

let user;
let visit = new AbortController();

const showHealth = latest(api.health, (reply) => fill(health, healthBadge(reply)), () => fill(health, badge("No answer", "bad")));

const route = latest(async () => {
  visit.abort();
  const { signal } = (visit = new AbortController());
  fill(main, loading());
  try {
    if (!user) setUser(await api.whoami(token.get() ?? ""));
  } catch (error) {
    if (error.status !== 401) throw error;
    const refused = Boolean(token.get());
    token.forget();
    return signInPage(refused, (who) => {
      setUser(who);
      route();
    });
  }
  const [, path = "", search] = location.hash.match(/^#\/?([^?]*)(.*)/) ?? [];
  const page = pages.get(path) ?? { render: missingPage };
  for (const link of nav.children) link.ariaCurrent = link.dataset.page === page.tab ? "page" : null;
  return page.render({ params: Object.fromEntries(new URLSearchParams(search)), user, signal });
}, show, (error) => show([title("This page did not open"), failure(error, route), user && home()]));

function show(content) {
  fill(main, content);
  const heading = main.querySelector("h1");
  document.title = `${heading.textContent} · idmint`;
  (main.querySelector("[data-focus]") ?? heading).focus();
}

function setUser(who) {
  user = who;
  nav.hidden = !user;
  fill(account, user?.authentication && [
    el("span.who", user.name), badge(user.role), el("button", { id: "sign-out", type: "button", onclick: signOut }, "Sign out"),
  ]);
  if (user) showHealth();
}

function signOut() {
  token.forget();
  setUser(undefined);
  route();
}

events.addEventListener("refused", () => {
  if (!user) return;
  setUser(undefined);
  route();
});
addEventListener("hashchange", () => route());
repeat(() => user && showHealth(), new AbortController().signal);
route();
