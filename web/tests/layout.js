// What must hold of the look of any page.
import assert from "node:assert/strict";
import { openView } from "./browser.js";

// It runs in the page, and goes through the views.
async function flaws() {
  const found = [];
  const all = (selector) => [...document.querySelectorAll(selector)];
  const boxes = (selector) => all(selector).map((each) => each.getBoundingClientRect());
  const overlap = (a, b) =>
    a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
  for (const tab of all("nav a")) {
    const flaw = (text) => found.push(`${tab.textContent}: ${text}`);
    tab.click();
    while (!tab.ariaCurrent) await new Promise((done) => window.setTimeout(done));
    await new Promise((done) => window.setTimeout(done));
    const main = document.querySelector("main");
    if (main.scrollTop) flaw("it has the scroll of the view before");
    main.scrollTop = 200;
    if (main.scrollWidth > main.clientWidth) flaw("it is wider than the window");
    if (all("[role=alert]").length) flaw("it failed");
    if (
      /\b(undefined|NaN)\b/.test(
        all("main :is(p, h3, text, .number)")
          .map((each) => each.textContent)
          .join(" "),
      )
    )
      flaw("it shows a value that it lacks");
    for (const pie of all("svg:has(.slice)")) {
      const fills = [...pie.querySelectorAll(".slice")].map(
        (each) => window.getComputedStyle(each).fill,
      );
      if (new Set(fills).size < fills.length) flaw("two slices have one colour");
    }
    for (const frame of all(".frame:has(text)")) {
      const [rect, text] = ["rect", "text"].map((name) => frame.querySelector(name).getBBox());
      if (text.width > rect.width) flaw(`${frame.lastChild.textContent} leaves its frame`);
    }
    const names = boxes(".names text");
    if (names.length < all("circle.point").length) flaw("a dot has no name");
    if (names.some((a) => names.some((b) => a !== b && overlap(a, b)))) flaw("names overlap");
  }
  return found;
}

export async function isWellLaidOut(page) {
  const usual = page.viewportSize();
  for (const width of [390, 900]) {
    await page.setViewportSize({ width, height: 500 });
    assert.deepEqual(await page.evaluate(flaws), [], `at ${width} px`);
  }
  await page.setViewportSize(usual);
  await openView(page, "Overview");
}
