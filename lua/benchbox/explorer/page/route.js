// All that a view shows follows from the address's fragment, so every view is a link that can be shared.
/* exported route */
"use strict";

const route = {
  /** @type {string?} The address whose view is on the page. After a navigation it lags until the next is drawn. */
  shown: null,

  current() {
    const [, path = "", query = ""] = /^#?\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
    const [view, id = ""] = path.split("/");
    return { view: view || "results", id, path, params: new URLSearchParams(query) };
  },

  /** @param {string} name */
  param: (name) => route.current().params.get(name) ?? "",

  /**
   * @param {string} path
   * @param {Record<string, string>} params Empty ones are left out.
   */
  link(path, params = {}) {
    const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value)).toString();
    return `#/${path}${query && `?${query.replaceAll("%2C", ",")}`}`;
  },

  /** @param {Record<string, string>} changes Written to the address, without drawing the view again. */
  update(changes) {
    const { path, params } = route.current();
    // What was unfolded belongs to the lists that are about to be replaced.
    history.replaceState({ ...history.state, unfolded: [] }, "", route.link(path, { ...Object.fromEntries(params), ...changes }));
    route.shown = location.hash;
    dispatchEvent(new Event("routeupdate"));
  },

  /** @param {Result} result */
  detail: (result) => route.link(`result/${result.result_id}`),

  /**
   * @param {Result[]} a
   * @param {Result[]} b
   */
  compare(a, b) {
    const [first, second] = [a, b].map((side) => side.map((result) => result.result_id).join());
    return route.link("compare", { a: first, b: second });
  },
};
