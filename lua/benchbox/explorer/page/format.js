// Figures and names, as people read them.
/* exported format */
"use strict";

const format = {
  /**
   * @param {string} template From benchbox.compare.rules, with %s for each value and %% for a percent sign.
   * @param {...unknown} values
   */
  fill: (template, ...values) => template.replace(/%[s%]/g, (mark) => (mark === "%%" ? "%" : String(values.shift()))),

  /**
   * Rounds an exact half to even, as the command line does and toFixed does not.
   * @param {number} value
   * @param {number} decimals
   */
  fixed(value, decimals) {
    const [, kept] = new RegExp(`^(.*[02468])\\.?(?<=\\.\\d{${decimals}})50*$`).exec(value.toFixed(60)) ?? [];
    return kept ?? value.toFixed(decimals);
  },

  /**
   * @param {number} ms
   * @returns {[number, string]}
   */
  inUnit: (ms) => (ms > 0 && ms < 0.9995 ? [ms * 1000, "µs"] : ms >= 999.5 ? [ms / 1000, "s"] : [ms, "ms"]),

  /** @param {number | null | undefined} ms */
  ms(ms) {
    if (ms == null) return "–";
    const [value, unit] = format.inUnit(ms);
    return `${format.fixed(value, value >= 99.95 || value === 0 ? 0 : value >= 9.995 ? 1 : 2)} ${unit}`;
  },

  /** @param {number} ms A round value, on an axis. */
  tickMs(ms) {
    const [value, unit] = format.inUnit(ms);
    return ms === 0 ? "0" : `${Number(value.toPrecision(4))} ${unit}`;
  },

  /** @param {number | null | undefined} count */
  count(count) {
    if (count == null) return "–";
    if (Math.abs(count) < 100 && !Number.isInteger(count)) {
      const [digits, exponent] = count.toExponential(2).split("e").map(Number);
      if (exponent < -4) return `${digits}e-${String(-exponent).padStart(2, "0")}`;
      return String(Number(format.fixed(count, 2 - exponent)));
    }
    return (Number.isInteger(count) ? String(count) : format.fixed(count, 0)).replace(/\B(?=(\d{3})+$)/g, ",");
  },

  /** @param {number | null | undefined} bytes */
  bytes(bytes) {
    if (bytes == null) return "–";
    const names = ["B", "kB", "MB", "GB", "TB", "PB"];
    let place = 0;
    for (; bytes >= 999.5 && place < names.length - 1; place++) bytes /= 1000;
    return `${format.fixed(bytes, place === 0 || bytes >= 99.95 ? 0 : bytes >= 9.995 ? 1 : 2)} ${names[place]}`;
  },

  /** @param {number | null | undefined} count */
  rate: (count) => (count == null ? "–" : `${format.count(count)}/s`),

  /**
   * @param {number | null | undefined} value
   * @param {string | null | undefined} unit
   */
  metric(value, unit) {
    if (value == null) return "not measured";
    const size = Math.abs(value);
    const text = size >= 1000 && size < 1e15 ? (value < 0 ? "-" : "") + format.count(size) : Number(value.toPrecision(4));
    return `${text}${unit && !/^[/%]/.test(unit) ? " " : ""}${unit ?? ""}`;
  },

  /** @param {number | null | undefined} ratio */
  ratio: (ratio) =>
    ratio == null ? "–" : `${ratio >= 100 ? format.count(ratio) : ratio.toPrecision(ratio < 0.995 ? 2 : 3)}×`,

  /** @param {number | null | undefined} factor As a percentage up or down, such as "+177%". */
  change(factor) {
    if (factor == null) return "–";
    const size = Math.abs((factor - 1) * 100);
    if (size < 0.05) return "0%";
    // Only nothing at all is 100% less.
    const isNearlyAll = factor > 0 && (factor - 1) * 100 < -99;
    const digits = size < 9.95 || isNearlyAll ? format.fixed(Math.min(size, 99.9), 1) : format.count(Math.round(size));
    return `${factor < 1 ? "-" : "+"}${digits}%`;
  },

  /** @param {number} factor As `change`, but short enough for a heat map's cell. */
  roughChange(factor) {
    if (factor >= 10) return format.ratio(factor);
    const percent = Math.min(Math.round(Math.abs(factor - 1) * 100), factor < 1 ? 99 : Infinity);
    return percent ? `${factor < 1 ? "-" : "+"}${percent}%` : "0%";
  },

  /** @param {string} id A bare number would not read as a name. */
  query: (id) => (/^\d+$/.test(id) ? `Q${id}` : id),

  /** @param {Metric} metric Values in different units are not of one metric. */
  metricName: ({ name, unit }) => (unit ? `${name} (${unit})` : name),

  /**
   * @param {number} count
   * @param {string} noun
   * @param {string} nouns
   */
  plural: (count, noun, nouns = `${noun}s`) => `${format.count(count)} ${count === 1 ? noun : nouns}`,

  /** @param {string} timestamp In UTC. */
  time: (timestamp) => timestamp.slice(0, 16).replace("T", " "),

  /** @param {string} name Such as "local_process". */
  words: (name) => name.replaceAll("_", " "),

  /** @param {{ benchmark_name: string, scale_factor: number }} subject */
  benchmark: (subject) => `${subject.benchmark_name} · scale ${subject.scale_factor}`,

  /** @param {Result} result */
  platform({ platform_name, variant, side_name }) {
    const note = [variant, side_name].filter(Boolean).join(", ");
    return note ? `${platform_name} (${note})` : platform_name;
  },

  /** @param {Result} result When it ran, and its tags. */
  occasion: (result) => [format.time(result.started_at), result.tags].filter(Boolean).join(" · "),

  /** @param {Result} result */
  client(result) {
    const cloud = new Map(Object.entries({ aws: "AWS", gcp: "GCP", azure: "Azure" })).get(result.client_cloud ?? "");
    const place = [cloud, result.client_region].filter(Boolean).join(" ");
    const floor = result.statement_overhead_min_ms;
    if (!place && floor == null) return null;
    const where = place || (result.deployment_class === "local" ? "local" : "region unknown");
    if (floor == null) return `Client: ${where}`;
    const [value, unit] = format.inUnit(floor);
    const time = value.toFixed(value >= 9.95 ? 0 : value >= 0.995 ? 1 : 2) + unit;
    return `Client: ${where} (${time} ${result.custom_probe ? "custom probe" : "floor"})`;
  },

  /**
   * A spreadsheet runs a cell that starts like a formula, even in quotes, so such text gets a leading apostrophe.
   * @param {unknown[][]} rows
   */
  csv(rows) {
    /** @param {unknown} value */
    const cell = (value) =>
      typeof value === "string"
        ? `"${value.replace(/^(?=\s*[=+\-@＝＋－＠]|[\t\r\n])/, "'").replaceAll('"', '""')}"`
        : String(value ?? "");
    return rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("");
  },
};
