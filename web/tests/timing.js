// Usage: node timing.js PAGE
// Prints, in seconds, how long the page takes to draw, and the longest that any view or zoom takes.
import { viewTitles, withPage } from "./browser.js";

// It runs in the page, and waits until a frame has been drawn.
async function timeAction(selector) {
  const start = performance.now();
  document.querySelector(selector).click();
  await new Promise((done) => window.setTimeout(done));
  for (let frame = 0; frame < 2; frame++) await new Promise(requestAnimationFrame);
  return performance.now() - start;
}

await withPage(process.argv[2], async (page) => {
  await page.reload();
  await page.locator(".card").first().waitFor();
  const drawn = await page.evaluate(
    () => new Promise((done) => requestAnimationFrame(() => done(performance.now()))),
  );
  const times = [];
  for (let view = 1; view <= (await viewTitles(page)).length; view++) {
    times.push(await page.evaluate(timeAction, `nav a:nth-child(${view})`));
    const zoom = "[aria-label='Zoom in']";
    if (await page.locator(zoom).count()) times.push(await page.evaluate(timeAction, zoom));
  }
  console.log(drawn / 1000, Math.max(...times) / 1000);
});
