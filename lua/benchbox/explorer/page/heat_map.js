// A cohort's queries by its runs. A cell's shade is its distance from a baseline; its text says the same without colour.
/* global html, fill, format, store, tagOf, route, charts, changes, timeline */
/* exported heatMap */
"use strict";

const heatMap = {
  FIRST_ROWS: 40,

  /** How many columns fit the page: with their figures, and without. */
  room: () => (innerWidth < 760 ? { wide: 4, dense: 12 } : { wide: 16, dense: 48 }),

  /**
   * @param {Tracked} measure
   * @param {Result[]} runs
   * @param {boolean} isBest Or else the median.
   */
  baseline(measure, runs, isBest) {
    const values = runs.flatMap((run) => timeline.value(measure, run) ?? []).filter((value) => value > 0);
    if (!values.length) return null;
    return isBest ? values.reduce((a, b) => (a < b === (measure.best === "lowest") ? a : b)) : changes.median(values);
  },

  /**
   * @param {Tracked} measure
   * @param {Result} run
   * @param {{ baseline: number?, isWide: boolean, isNamed: boolean, place: string }} how
   */
  cell(measure, run, { baseline, isWide, isNamed, place }) {
    const [value, { words, shades }] = [measure.of(run), store.viewRules];
    let [look, text, outcome] = ["", "", ""];
    if (typeof value === "string") {
      [look, text] = [`gap ${value}`, value === "failed" ? "✕" : "?"];
      outcome = value === "void" ? `${words.void}, ${run.unranked_reason}` : words[value];
    } else if (!baseline || value <= 0) {
      [look, text, outcome] = ["gap", "–", measure.show(value)];
    } else {
      const ratio = value / baseline;
      const depth = shades.filter((shade) => Math.max(ratio, 1 / ratio) >= shade).length;
      look = depth ? `${ratio > 1 === (measure.best === "lowest") ? "worse" : "better"} depth-${depth}` : "";
      text = isWide ? format.roughChange(ratio) : !depth ? "" : ratio > 1 ? "+" : "−";
      outcome = `${measure.show(value)}, ${format.roughChange(ratio)}${isNamed ? ", a change" : ""}`;
    }
    const title = `${measure.name}, ${place}: ${outcome}`;
    const link = { href: route.detail(run), class: `${look}${isNamed ? " named" : ""}`, title, tabindex: -1 };
    return html("td", {}, html("a", { ...link, "aria-label": outcome }, text));
  },

  /**
   * @param {Line[]} lines
   * @param {Tracked[]} measures
   * @param {Finding[]} findings
   * @param {{ tag: string, isAgainstBest: boolean }} how
   * @param {{ columns: number, rows: number }} most
   */
  table(lines, measures, findings, { tag, isAgainstBest }, most) {
    const shown = lines.map(({ runs }) => runs.slice(-Math.max(Math.floor(most.columns / lines.length), 1)));
    const [all, runs] = [lines.flatMap((line) => line.runs), shown.flat()];
    const isWide = runs.length <= heatMap.room().wide;
    const named = new Map(findings.map(({ run, shifts }) => [run, shifts.map(({ measure }) => measure)]));
    const days = shown.map((own) => own.map((run) => run.started_at.slice(0, 10)));
    const hasClock = days.some((own) => new Set(own).size < own.length);
    /** @param {Result} run */
    const labelOf = (run) => tagOf(run, tag) ?? format.time(run.started_at).slice(5, hasClock ? 16 : 10);
    /** @param {Result} run */
    const heading = (run) =>
      html(
        "th",
        { scope: "col", class: named.has(run) && "named" },
        html("a", { href: route.detail(run), title: format.occasion(run) }, labelOf(run)),
      );
    /** @param {Tracked} measure */
    function row(measure) {
      const best = isAgainstBest && heatMap.baseline(measure, all, true);
      const cells = lines.flatMap((line, index) => {
        const baseline = best === false ? heatMap.baseline(measure, line.runs, false) : best;
        const own = shown[index].map((run) => {
          const isNamed = named.get(run)?.includes(measure) ?? false;
          return heatMap.cell(measure, run, { baseline, isWide, isNamed, place: format.occasion(run) });
        });
        own[0].classList.add("first");
        return own;
      });
      const isNamed = runs.some((run) => named.get(run)?.includes(measure));
      const name = html("th", { scope: "row", class: isNamed && "named", title: measure.name }, measure.name);
      return html("tr", { class: measure.kind }, name, cells);
    }
    const names = lines.map(({ name }, index) =>
      html("th", { scope: "colgroup", colspan: shown[index].length, class: "platform", title: name }, name),
    );
    const element = html(
      "table",
      { class: isWide ? "wide" : "dense", "--columns": runs.length, "--lone": shown.filter((own) => own.length === 1).length },
      html("thead", {}, html("tr", {}, html("td"), names), html("tr", { class: "runs" }, html("td"), runs.map(heading))),
      html("tbody", {}, measures.slice(0, most.rows).map(row)),
    );
    return { element, earlier: all.length - runs.length };
  },

  /**
   * @param {Line[]} lines
   * @param {Tracked[]} measures Those that have a better direction.
   * @param {Finding[]} findings
   * @param {{ tag: string, isAgainstBest: boolean }} how
   */
  draw(lines, measures, findings, how) {
    const [holder, most] = [html("div"), { columns: heatMap.room().dense, rows: heatMap.FIRST_ROWS }];
    /**
     * @param {keyof typeof most} name
     * @param {string} text
     */
    function more(name, text) {
      function click() {
        most[name] *= 3;
        draw();
        /** @type {HTMLElement} */ (holder.firstElementChild).focus({ preventScroll: true });
      }
      return html("button", { type: "button", class: "more", click }, text);
    }
    function draw() {
      const { element, earlier } = heatMap.table(lines, measures, findings, how, most);
      const left = measures.length - most.rows;
      fill(
        holder,
        html("div", { class: "heat", tabindex: 0, role: "region", "aria-label": "Queries by runs" }, element),
        earlier > 0 && more("columns", `Show earlier runs (${format.count(earlier)} left)`),
        left > 0 && more("rows", `Show more queries (${format.count(left)} left)`),
      );
    }
    draw();
    const { words } = store.viewRules;
    /** @type {[string, string][]} */
    const keys = [
      ["Worse", "swatch worse depth-3"],
      ["Better", "swatch better depth-3"],
      ["A change beyond the noise", "swatch named"],
      [`✕ ${words.failed}, ? ${words.unmeasured} or ${words.void}`, "swatch gap"],
    ];
    return [charts.legend(keys), holder];
  },
};
