// Draws the view that the address names, and handles the theme and the keyboard.
/* global html, fill, required, route, parts, selection, filters, place */
/* global resultsView, rankingsView, historyView, detailView, compareView */
"use strict";

/** @type {Map<string, () => Child[] | Promise<Child[]>>} */
const VIEWS = new Map(
  Object.entries({
    results: resultsView,
    rankings: rankingsView,
    history: historyView,
    result: detailView,
    compare: compareView,
  }),
);

/** @param {string} name */
async function contentOf(name) {
  try {
    const view = VIEWS.get(name);
    if (!view) throw new Error("This site has no such page.");
    return await view();
  } catch (error) {
    const message = error instanceof Error ? error.message : String(error);
    return [
      parts.heading("Nothing to show", message, html("a", { class: "button", href: "#/results" }, "All results")),
    ];
  }
}

/** @param {HashChangeEvent} [navigation] */
async function showView(navigation) {
  const [address, { view }, main] = [location.hash, route.current(), required("main")];
  const content = await contentOf(view);
  if (address !== location.hash) return;
  fill(main, content);
  if (view === "compare") selection.set([]);
  document.title = `${required("h1").textContent} · Results Explorer`;
  for (const link of document.querySelectorAll("nav a")) {
    link.setAttribute("aria-current", link.getAttribute("data-view") === view ? "page" : "false");
  }
  place.restore();
  if (navigation) main.focus({ preventScroll: true });
}

function carryFilters() {
  for (const name of ["results", "rankings", "history"]) {
    required(`nav [data-view=${name}]`).setAttribute("href", route.link(name, filters.params()));
  }
}

/** @param {string} [choice] Without one, the last is restored. */
function setTheme(choice) {
  const { dataset } = document.documentElement;
  if (choice) dataset.theme = choice;
  try {
    if (choice) localStorage.setItem("benchbox-theme", choice);
    else dataset.theme = localStorage.getItem("benchbox-theme") ?? "";
  } catch {
    // Where storage is refused, the choice lasts as long as the page.
  }
}

required("#theme").addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  setTheme((document.documentElement.dataset.theme || system) === "dark" ? "light" : "dark");
});
required("#skip").addEventListener("click", () => required("main").focus());
addEventListener("keydown", (event) => {
  const field = document.querySelector("input[type=search]");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target === field) return;
  if (!(field instanceof HTMLElement)) return;
  event.preventDefault();
  field.focus();
});
addEventListener("hashchange", showView);
addEventListener("hashchange", carryFilters);
addEventListener("routeupdate", carryFilters);
place.watch();
setTheme();
carryFilters();
showView();
