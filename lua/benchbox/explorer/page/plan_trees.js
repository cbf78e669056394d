// Plans as trees, alone or side by side.
/* global html, format, parts, serverPanels */
/* exported planTrees */
"use strict";

/**
 * @typedef {object} PlanNode
 * @property {string} operator
 * @property {string} [table]
 * @property {string} [index]
 * @property {number} [estimated_rows]
 * @property {number} [actual_rows]
 * @property {number} [removed_rows]
 * @property {number} [loops]
 * @property {number} [cost]
 * @property {number} [time_ms]
 * @property {number} [buffers_hit]
 * @property {number} [buffers_read]
 * @property {number} [temp_bytes]
 * @property {boolean} [spilled]
 * @property {number} [share] Of a costly node: its own part of the plan's `measure`.
 * @property {PlanNode[]} children
 */
/** @typedef {{ id: string, analyzed: boolean, reason?: string, root?: PlanNode, measure?: string, figures: [string, number][] }} Plan */

const planTrees = {
  /**
   * @param {Detail} detail
   * @param {string} id A query's.
   */
  find: (detail, id) => detail.plans.find((plan) => plan.id === id),

  /**
   * @param {PlanNode | undefined} node
   * @returns {PlanNode[]}
   */
  nodes: (node) => (node ? [node, ...node.children.flatMap(planTrees.nodes)] : []),

  /** @param {PlanNode} node */
  title: ({ operator, table, index }) => [operator, table && `on ${table}`, index && `using ${index}`].filter(Boolean).join(" "),

  /** @param {PlanNode} node */
  facts({ actual_rows, estimated_rows, removed_rows, loops, time_ms, cost, buffers_hit, buffers_read, temp_bytes }) {
    const expected = estimated_rows != null && `${format.count(estimated_rows)}${actual_rows == null ? " rows" : ""} expected`;
    const buffers = (buffers_hit ?? 0) + (buffers_read ?? 0);
    return [
      time_ms != null ? format.ms(time_ms) : cost != null && `cost ${format.count(cost)}`,
      [actual_rows != null && format.plural(actual_rows, "row"), expected].filter(Boolean).join(", "),
      removed_rows && `${format.count(removed_rows)} filtered out`,
      loops != null && loops !== 1 && (loops ? `in each of ${format.count(loops)} loops` : "never run"),
      buffers && format.plural(buffers, "buffer") + (buffers_read ? `, ${format.count(buffers_read)} read` : ""),
      temp_bytes && `${format.bytes(temp_bytes)} temporary`,
    ].filter(Boolean);
  },

  /**
   * @param {Plan | undefined} plan
   * @param {{ nodes: Set<PlanNode>, text: string }} [own] The nodes that the plan beside it lacks.
   */
  one(plan, own) {
    if (!plan?.root) return html("p", { class: "caption" }, plan ? `No plan: ${plan.reason ?? "none was given"}.` : "No plan was kept.");
    /**
     * @param {PlanNode} node
     * @returns {HTMLElement}
     */
    const item = (node) =>
      html(
        "li",
        {},
        html(
          "div",
          { class: `node${node.share ? " costly" : ""}${own?.nodes.has(node) ? " apart" : ""}`, "--at": node.share },
          html(
            "div",
            {},
            html("b", {}, planTrees.title(node)),
            parts.badge(!!node.share && `${Math.round(node.share * 100)}% of the ${plan.measure === "cost" ? "estimated cost" : "time"}`, "warn"),
            parts.badge(node.spilled && "spilled", "bad"),
            parts.badge(own?.nodes.has(node) && own.text, "client"),
          ),
          html("small", {}, planTrees.facts(node).join(" · ")),
        ),
        node.children.length > 0 && html("ul", {}, node.children.map(item)),
      );
    const figures = plan.figures.filter(([, value]) => value).map(serverPanels.counter);
    const ranPartly = planTrees.nodes(plan.root).some((node) => node.actual_rows != null);
    const unexecuted = [ranPartly ? "Partly executed, partly only planned" : "Planned, not executed", plan.reason].filter(Boolean).join(": ");
    const notes = [plan.analyzed ? "Executed once, outside the timings" : unexecuted, ...figures.map((pair) => pair.join(" "))];
    return html(
      "div",
      { class: "plan" },
      html("p", { class: "caption remarks" }, notes.map((note) => html("span", {}, note))),
      html("ul", { class: "tree", tabindex: 0 }, item(plan.root)),
    );
  },

  /**
   * @param {Plan | undefined} a
   * @param {Plan | undefined} b
   * @param {string[]} names
   */
  pair(a, b, names = ["A", "B"]) {
    const sides = [a, b].map((plan, side) => {
      const others = planTrees.nodes([b, a][side]?.root).map(planTrees.title);
      const unmatched = planTrees.nodes(others.length ? plan?.root : undefined).filter((node) => {
        const place = others.indexOf(planTrees.title(node));
        if (place >= 0) others.splice(place, 1);
        return place < 0;
      });
      const own = { nodes: new Set(unmatched), text: `only in ${names[side]}` };
      return html("div", {}, html("h3", {}, names[side]), planTrees.one(plan, own));
    });
    return html("div", { class: "plans" }, sides);
  },
};
