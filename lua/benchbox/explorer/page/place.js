// Keeps the reader's place in each entry of the browser's history, so that Back and a reload return to it.
/* global required, route */
/* exported place */
"use strict";

const place = {
  /** @returns {{ top: number, unfolded: number[] }} `unfolded` has each of `buttons` that was pressed, in order. */
  saved: () => ({ top: 0, unfolded: [], ...history.state }),

  /** All that unfolds a part of the view. */
  buttons: () => /** @type {HTMLElement[]} */ ([...required("main").querySelectorAll(".more, summary")]),

  /** @param {Event} [event] A click. */
  save(event) {
    if (route.shown !== location.hash) return;
    const pressed = place.buttons().findIndex((button) => button === event?.target);
    const unfolded = place.saved().unfolded.concat(pressed < 0 ? [] : pressed);
    history.replaceState({ top: scrollY, unfolded }, "");
  },

  restore() {
    const { top, unfolded } = place.saved();
    route.shown = null;
    for (const index of unfolded) {
      const button = place.buttons()[index];
      if (button && !button.hidden) button.click();
    }
    scrollTo(0, top);
    route.shown = location.hash;
  },

  watch() {
    // The browser would scroll before the view is there.
    history.scrollRestoration = "manual";
    let timer = 0;
    addEventListener("click", place.save, { capture: true });
    // Browsers limit how often the history may be written.
    addEventListener("scroll", () => {
      clearTimeout(timer);
      timer = setTimeout(place.save, 150);
    });
  },
};
