// What the platform said of a run: its plans, counters, waits and sizes.
/* global html, fill, format, route, parts, planTrees */
/* exported serverPanels */
"use strict";

/** @typedef {{ reason?: string, scope?: string, values: [string, number][] }} Counters */
/**
 * @typedef {object} Waits
 * @property {string} [reason]
 * @property {{ class: string, event: string, sessions: number }[]} [events]
 * @property {{ second: number, classes: Record<string, number> }[]} [series]
 */
/**
 * @typedef {object} TableSize
 * @property {string} table
 * @property {number} [rows]
 * @property {number} [bytes]
 * @property {number} [index_bytes]
 * @property {string[]} [sort_key]
 * @property {{ name?: string, columns: string[], unique?: boolean, bytes?: number }[]} [indexes]
 */
/** @typedef {{ reason?: string, tables?: TableSize[], first_load_ms?: number }} Sizes */

const serverPanels = {
  /**
   * A counter's name holds its unit.
   * @param {[string, number]} counter
   * @returns {[string, string]}
   */
  counter([name, value]) {
    const words = format.words(name.replace(/_ms$/, ""));
    return [words, name.endsWith("_ms") ? format.ms(value) : /(^|_)bytes(_|$)/.test(name) ? format.bytes(value) : format.count(value)];
  },

  /** @param {string | undefined} reason */
  lack: (reason) => reason && html("p", { class: "caption" }, `Not collected in full: ${reason}.`),

  /** @param {Plan[]} plans */
  plans(plans) {
    const holder = html("div");
    const draw = () => fill(holder, planTrees.one(plans.find(({ id }) => id === route.param("plan")) ?? plans[0]));
    draw();
    return parts.panel("Plans", parts.choice("Query", "plan", plans.map(({ id }) => [id, id]), draw), holder);
  },

  /** @param {Counters} counters */
  counters({ values, reason, scope }) {
    const figures = values.map(serverPanels.counter).map(([name, text]) => html("div", {}, html("dt", {}, name), html("dd", {}, text)));
    const whose = scope === "connection" ? "This run's connections only" : scope && "Includes other clients' work";
    return parts.panel("Counters", parts.badge(whose), html("dl", { class: "counters" }, figures), serverPanels.lack(reason));
  },

  /** @param {Waits} waits */
  waits({ events = [], reason }) {
    /** @type {Column<(typeof events)[number]>[]} */
    const columns = [
      { title: "Wait", kind: "label", cell: ({ event }) => event },
      { title: "Class", kind: "label", cell: (wait) => wait.class },
      { title: "Mean sessions", kind: "number strong", cell: ({ sessions }) => format.count(sessions) },
    ];
    const none = !reason && html("p", { class: "caption" }, "No sample found an active session.");
    return parts.panel("Waits", null, events.length ? parts.table(columns, events, 6) : none, serverPanels.lack(reason));
  },

  /** @param {Sizes} sizes */
  sizes({ tables = [], reason, first_load_ms }) {
    /** @param {TableSize} table */
    const design = ({ indexes = [], sort_key }) => [
      !!sort_key?.length && html("div", {}, `sorted by (${sort_key.join(", ")})`),
      ...indexes.map(({ name, columns, unique, bytes }) => {
        const notes = [name, unique && "unique", bytes != null && format.bytes(bytes)].filter(Boolean).join(", ");
        return html("div", {}, `(${columns.join(", ")}) `, html("span", { class: "version" }, notes));
      }),
    ];
    /** @type {Column<TableSize>[]} */
    const columns = [
      { title: "Table", kind: "label", cell: ({ table }) => table },
      { title: "Rows, estimated", kind: "number", cell: ({ rows }) => format.count(rows) },
      { title: "Size", kind: "number strong", cell: ({ bytes }) => format.bytes(bytes) },
      { title: "Index size", kind: "number extra", cell: ({ index_bytes }) => format.bytes(index_bytes) },
      { title: "Indexes and sort keys", kind: "label extra design", cell: design },
    ];
    const loaded = parts.badge(first_load_ms != null && `Loaded in ${format.ms(first_load_ms)}`);
    return parts.panel("Tables", loaded, tables.length > 0 && parts.table(columns, tables, 12), serverPanels.lack(reason));
  },
};
