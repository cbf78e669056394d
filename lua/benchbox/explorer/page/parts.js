// What several views are made of.
/* global html, fill, required, groupBy, format, route */
/* exported parts, selection */
"use strict";

/**
 * @template T
 * @typedef {object} Column
 * @property {Content} title
 * @property {(item: T) => Content} cell
 * @property {string} [kind] CSS classes: "number", "chart", and "extra" for one that a phone shows only on request.
 */

/**
 * @template T
 * @typedef {object} Order
 * @property {string} name In the address; empty for the default.
 * @property {string} label
 * @property {(item: T) => string | number | null | undefined | false} key Lowest first, and those without one last.
 */

const parts = {
  /**
   * @param {string} title
   * @param {Content} lead
   * @param {...Content} actions
   */
  heading: (title, lead, ...actions) =>
    html(
      "div",
      { class: "heading" },
      html("div", {}, html("h1", {}, title), html("p", {}, lead)),
      html("div", { class: "actions" }, ...actions),
    ),

  /**
   * @param {string} title
   * @param {Content} aside
   * @param {...Content} content
   */
  panel: (title, aside, ...content) =>
    html("section", { class: "panel" }, html("div", { class: "title" }, html("h2", {}, title), aside), ...content),

  /**
   * @param {string | null | undefined | false} text
   * @param {string} tone
   */
  badge: (text, tone = "") => (text ? html("span", { class: `badge ${tone}` }, text) : null),

  /** @param {Result} result */
  isValidated: ({ validation, unranked_reason, remarks }) =>
    validation === "passed" && !unranked_reason && !remarks.some(({ code }) => code === "answers"),

  /** @param {Result} result */
  status(result) {
    const marks = result.remarks.filter(({ label }) => label !== result.unranked_reason);
    const badges = [...groupBy(marks, ({ label }) => label)].map(([label, alike]) =>
      html("span", { class: "badge warn", title: alike.map(({ message }) => message).join(" ") }, label),
    );
    if (result.unranked_reason) return [parts.badge(`Not ranked: ${result.unranked_reason}`, "bad"), ...badges];
    if (marks.some(({ code }) => code === "answers")) return badges;
    return [parts.isValidated(result) ? parts.badge("Validated", "good") : parts.badge("Not validated"), ...badges];
  },

  /** @param {Result} result */
  medium: (result) => parts.badge(result.storage_medium === "memory" && "In memory"),

  /** @param {Result} result */
  badges: (result) =>
    html(
      "div",
      { class: "badges" },
      parts.badge(format.client(result), "client"),
      result.client_region && !result.locality.startsWith("Local") && parts.badge(result.locality),
      parts.badge(result.storage_backing),
      parts.badge(result.interleaved_side && `Interleaved: ${result.interleaved_side}`),
      parts.medium(result),
      parts.status(result),
    ),

  /** @param {Cohort} cohort */
  traits: (cohort) =>
    [
      `${cohort.test_type} test`,
      format.plural(cohort.query_count, "query", "queries"),
      cohort.workload,
      cohort.topology,
      cohort.storage_backing,
    ].filter(Boolean),

  /** @param {Result} result */
  name: (result) => [
    html("a", { href: route.detail(result) }, format.platform(result)),
    " ",
    html("span", { class: "version" }, result.platform_version),
  ],

  /** @param {[label: string, value: string][]} figures */
  tiles: (figures) =>
    html(
      "dl",
      { class: "tiles" },
      figures.map(([label, value]) => html("div", {}, html("dt", {}, label), html("dd", {}, value))),
    ),

  /**
   * @param {string} tone
   * @param {...Content} content
   */
  notice: (tone, ...content) => html("div", { class: `notice ${tone}` }, ...content),

  /**
   * @param {string} label
   * @param {string} name The address's parameter, which holds the choice.
   * @param {[value: string, text: string][]} options
   * @param {() => void} changed
   */
  choice(label, name, options, changed, chosen = route.param(name)) {
    const select = html(
      "select",
      { name },
      options.map(([value, text]) => html("option", { value, selected: value === chosen }, text)),
    );
    select.addEventListener("change", () => {
      route.update({ [name]: select.value });
      // Several panels may offer one choice, and all must show what the address says.
      for (const each of [...document.getElementsByName(name)]) each.dispatchEvent(new Event("chosen"));
    });
    select.addEventListener("chosen", () => {
      select.selectedIndex = Math.max(options.findIndex(([value]) => value === route.param(name)), 0);
      changed();
    });
    return html("label", { class: "field" }, html("span", {}, label), select);
  },

  /**
   * @template T
   * @param {Order<T>[]} orders The first is the default.
   * @param {() => void} changed
   */
  sorting: (orders, changed) => ({
    choice: parts.choice("Sort by", "sort", orders.map(({ name, label }) => [name, label]), changed),

    /** @param {T[]} items */
    sorted(items) {
      const { key } = orders.find(({ name }) => name === route.param("sort")) ?? orders[0];
      const keyed = items.map((item) => ({ item, value: key(item) ?? false }));
      const { compare } = new Intl.Collator("en", { numeric: true });
      keyed.sort(({ value: a }, { value: b }) => {
        if (a === false || b === false) return Number(a === false) - Number(b === false);
        return typeof a === "string" ? compare(a, String(b)) : a - Number(b);
      });
      return keyed.map(({ item }) => item);
    },
  }),

  /**
   * The stage that the address names, from 1; or else none, with a notice if it names one that is not there.
   * @param {number} count
   */
  stageOf(count) {
    const asked = route.param("stage");
    const stage = /^[1-9]\d*$/.test(asked) && Number(asked) <= count ? Number(asked) : null;
    const text = `There is no stage “${asked}” here, so that part of the address is ignored.`;
    return { stage, notice: asked && !stage ? parts.notice("warn", text) : null };
  },

  /**
   * Fills a holder with the first items, and gives the button that adds more.
   * @template T
   * @param {HTMLElement} holder
   * @param {T[]} items
   * @param {(item: T) => HTMLElement | HTMLElement[]} draw
   * @param {number} first
   */
  paged(holder, items, draw, first) {
    const button = html("button", { type: "button", class: "more" });
    let shown = 0;
    /** @param {number} count */
    function add(count) {
      const added = items.slice(shown, shown + count).flatMap(draw);
      holder.append(...added);
      shown = Math.min(shown + count, items.length);
      button.textContent = `Show more (${format.count(items.length - shown)} left)`;
      button.hidden = shown === items.length;
      return added;
    }
    button.addEventListener("click", () => add(Math.max(first, 100))[0].querySelector("a")?.focus());
    add(first);
    return button;
  },

  /**
   * @template T
   * @param {Column<T>[]} columns The first names the row.
   * @param {T[]} items
   * @param {number} first
   * @param {(item: T) => Child} [below] What goes under an item's row, across the table.
   */
  table(columns, items, first = 200, below) {
    const body = html("tbody");
    /** @param {T} item */
    const row = (item) =>
      html(
        "tr",
        {},
        columns.map(({ kind, cell, title }, index) =>
          html(index ? "td" : "th", { class: kind, "data-title": index > 0 && typeof title === "string" && title }, cell(item)),
        ),
      );
    /** @param {T} item */
    function rows(item) {
      const more = below?.(item);
      return more ? [row(item), html("tr", { class: "below" }, html("td", { colspan: columns.length }, more))] : row(item);
    }
    const titles = columns.map(({ kind, title }) => html("th", { class: kind, scope: "col" }, title));
    const folds = columns.some(({ kind }) => kind?.split(" ").includes("extra"));
    return html(
      "div",
      { class: folds ? "table folds" : "table" },
      folds && parts.foldButton(),
      html("table", {}, html("thead", {}, html("tr", {}, titles)), body),
      parts.paged(body, items, rows, first),
    );
  },

  /** At a phone's width, it lays out the rows of every table with their extra columns, or without them again. */
  foldButton() {
    /** @param {Event} event */
    function click({ currentTarget }) {
      const button = /** @type {HTMLElement} */ (currentTarget);
      const { top } = button.getBoundingClientRect();
      document.documentElement.classList.toggle("all-figures");
      // The tables above it have changed their height too.
      scrollBy(0, button.getBoundingClientRect().top - top);
    }
    const labels = [html("span", {}, "Show all figures"), html("span", {}, "Show fewer figures")];
    return html("button", { type: "button", class: "fold", click }, labels);
  },

  /**
   * @param {string} name
   * @param {() => unknown[][]} rows
   */
  csvButton(name, rows) {
    function click() {
      // Without the byte-order mark, Excel takes the file for a legacy encoding.
      const href = URL.createObjectURL(new Blob(["\ufeff", format.csv(rows())], { type: "text/csv" }));
      html("a", { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    }
    return html("button", { type: "button", click }, "Download CSV");
  },

  linkButton() {
    const button = html("button", { type: "button", "aria-live": "polite" }, "Copy link");
    button.addEventListener("click", async () => {
      try {
        await navigator.clipboard.writeText(location.href);
        button.textContent = "Copied";
      } catch {
        button.textContent = "Copy the address bar";
      }
      setTimeout(() => (button.textContent = "Copy link"), 2500);
    });
    return button;
  },
};

/** The two results that are ticked for comparison, kept from view to view. */
const selection = {
  /** @type {Result[]} */
  results: [],

  /** @param {Result} result */
  checkbox: (result) =>
    html("input", {
      type: "checkbox",
      value: result.result_id,
      checked: selection.results.includes(result),
      "aria-label": `Compare ${format.platform(result)} of ${format.time(result.started_at)}`,
      change() {
        const others = selection.results.filter((each) => each !== result);
        selection.set(others.length < selection.results.length ? others : [...others.slice(0, 1), result]);
      },
    }),

  /** @param {Result[]} results */
  set(results) {
    selection.results = results;
    for (const box of document.querySelectorAll("input")) {
      box.checked = results.some((result) => result.result_id === box.value);
    }
    const names = results.map((result, index) => `${"AB"[index]}: ${format.platform(result)}`);
    const href = route.compare(results.slice(0, 1), results.slice(1));
    fill(
      required("#tray"),
      html("span", { role: "status" }, names.join(" · "), results.length < 2 && " · tick one more"),
      html("button", { type: "button", click: () => selection.set([]) }, "Clear"),
      html("a", { class: "button primary", href }, "Compare"),
    ).hidden = results.length === 0;
  },
};
