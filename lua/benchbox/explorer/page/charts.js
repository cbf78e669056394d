// Axes, plots that take their container's width, and the tracks that sit in a table's rows.
/* global html, svg, fill, format */
/* exported charts */
"use strict";

/**
 * @typedef {object} Axis
 * @property {(value: number) => number} at From 0 to 1.
 * @property {number[]} ticks
 * @property {(value: number) => string} label
 */
/** @typedef {(value: number) => number} Projection */

const charts = {
  /**
   * Takes in zero.
   * @param {number[]} values
   * @param {Axis["label"]} label
   * @returns {Axis}
   */
  linear(values, label) {
    const least = values.reduce((a, b) => Math.min(a, b), 0);
    const most = values.reduce((a, b) => Math.max(a, b), 0) || (least ? 0 : 1);
    const fifth = most / 5 - least / 5;
    const unit = 10 ** Math.floor(Math.log10(fifth));
    const step = unit * ([1, 2, 5].find((factor) => fifth <= unit * factor) ?? 10);
    const [first, last] = [Math.floor(least / step), Math.ceil(most / step)];
    const ticks = Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
    return { at: (value) => (value / step - first) / (last - first), ticks, label };
  },

  /**
   * From zero to the end exactly, as nothing follows it.
   * @param {number} end In seconds.
   * @returns {Axis}
   */
  elapsed(end) {
    const { ticks, label } = charts.linear([end], (at) => `${format.count(at)} s`);
    return { at: (at) => at / (end || 1), ticks: ticks.filter((tick) => tick <= end), label };
  },

  /**
   * Over whole powers of the base. Zero is drawn at the low end.
   * @param {number[]} values
   * @param {Axis["label"]} label
   * @returns {Axis}
   */
  log(values, label, base = 10) {
    /** @param {number} value */
    const power = (value) => Math.log10(value) / Math.log10(base);
    const powers = values.filter((value) => value > 0).map(power);
    const low = Math.floor(powers.reduce((a, b) => Math.min(a, b), powers[0] ?? 0));
    const span = Math.ceil(powers.reduce((a, b) => Math.max(a, b), low + 1)) - low;
    const stride = Math.ceil(span / 7);
    const ticks = Array.from({ length: Math.floor(span / stride) + 1 }, (_, index) => base ** (low + index * stride));
    return { at: (value) => Math.max(0, (power(value) - low) / span), ticks, label };
  },

  /**
   * @param {number[]} times Milliseconds since 1970, in order.
   * @returns {Axis}
   */
  time(times) {
    const [minute, hour, day] = [6e4, 36e5, 864e5];
    const margin = Math.max((times[times.length - 1] - times[0]) * 0.04, minute);
    const [start, span] = [times[0] - margin, times[times.length - 1] - times[0] + 2 * margin];
    const steps = [minute, 5 * minute, 15 * minute, hour, 3 * hour, 12 * hour, day];
    const step = steps.find((each) => span / each <= 6) ?? Math.ceil(span / 6 / day) * day;
    const ticks = [];
    const first = Math.ceil(start / Math.min(step, day)) * Math.min(step, day);
    for (let tick = first; tick <= start + span; tick += step) ticks.push(tick);
    const [from, to] = step < day ? [5, 16] : [0, 10];
    const label = (/** @type {number} */ time) => new Date(time).toISOString().slice(from, to).replace("T", " ");
    return { at: (time) => (time - start) / span, ticks, label };
  },

  /**
   * @param {string} description For those who cannot see it.
   * @param {Axis} across
   * @param {Axis} up
   * @param {(x: Projection, y: Projection) => Child[]} marks
   */
  plot(description, across, up, marks, height = 220) {
    const holder = html("div", { class: "plot", role: "img", "aria-label": description, "--height": `${height}px` });
    /** @param {number} width */
    function draw(width) {
      const [left, right, top, bottom] = [58, width - 24, 12, height - 26];
      /** @type {Projection[]} */
      const [x, y] = [(v) => left + across.at(v) * (right - left), (v) => bottom - up.at(v) * (bottom - top)];
      const labelWidth = Math.max(...across.ticks.map((tick) => across.label(tick).length)) * 7 + 12;
      const stride = Math.ceil((across.ticks.length * labelWidth) / Math.max(right - left, 1));
      return svg(
        "svg",
        { width, height },
        up.ticks.flatMap((tick) => [
          svg("line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) }),
          svg("text", { x: left - 8, y: y(tick) + 4, "text-anchor": "end" }, up.label(tick)),
        ]),
        across.ticks
          .filter((_, index) => index % stride === 0)
          .map((tick) => svg("text", { x: x(tick), y: height - 4, "text-anchor": "middle" }, across.label(tick))),
        marks(x, y),
      );
    }
    const observer = new ResizeObserver(([{ contentRect }]) => {
      if (holder.isConnected) fill(holder, draw(contentRect.width));
      else observer.disconnect();
    });
    observer.observe(holder);
    return holder;
  },

  /**
   * @param {([number, number] | null)[]} points A null leaves a gap.
   * @param {number} series Picks the colour.
   */
  line(points, series) {
    // The empty segment after each move shows a point that has no neighbour.
    const steps = points.map((point, index) => (!point ? "" : points[index - 1] ? `L${point}` : `M${point}h0`));
    return svg("path", { class: `line series-${series % 8}`, d: steps.join("") });
  },

  /**
   * Upright lines, each with its text where there is room.
   * @param {{ at: number, text: string }[]} marks In pixels.
   * @param {number} bottom
   */
  marks(marks, bottom) {
    const MOST_CHARACTERS = 18;
    let free = 0;
    return [...marks].sort((a, b) => a.at - b.at).flatMap(({ at, text }) => {
      const short = text.length > MOST_CHARACTERS ? `${text.slice(0, MOST_CHARACTERS - 1)}…` : text;
      const line = svg("line", { class: "marker", x1: at, x2: at, y1: 8, y2: bottom }, svg("title", {}, text));
      if (at - short.length * 7 < free) return line;
      free = at + 4;
      return [line, svg("text", { x: at + 4, y: 4, "text-anchor": "end", class: "mark" }, short)];
    });
  },

  /** @param {[name: string, className: string][]} entries */
  legend: (entries) =>
    html(
      "ul",
      { class: "legend" },
      entries.map(([name, className]) => html("li", {}, html("i", { class: className }), name)),
    ),

  /**
   * A value, its range, and a reference line that runs down through the rows.
   * @param {Axis} axis
   * @param {{ value?: number?, low?: number?, high?: number?, reference?: number?, tone?: string }} marks
   */
  track(axis, { value, low, high, reference, tone = "" }) {
    /** @param {number} each */
    const at = (each) => Math.min(axis.at(each), 1);
    return html(
      "div",
      { class: `track ${tone}`, "aria-hidden": "true" },
      axis.ticks.map((tick) => html("i", { class: "grid", "--at": at(tick) })),
      reference != null && html("i", { class: "reference", "--at": at(reference) }),
      low != null && high != null && html("i", { class: "range", "--at": at(low), "--to": at(high) }),
      value != null && html("i", { class: "dot", "--at": at(value) }),
    );
  },

  /** @param {Axis} axis The heading of a column of tracks. */
  ruler: (axis) =>
    html(
      "div",
      { class: "ruler" },
      axis.ticks.map((tick) => html("span", { "--at": axis.at(tick) }, axis.label(tick))),
    ),
};
