// Reads what a page shows.
export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const number = (text) => Number(text.replaceAll(",", ""));
export const rowNamed = (page, name) =>
  page.locator("tbody tr", { has: page.getByTitle(name, { exact: true }) }).first();
export const cell = (row, column) => row.locator(`[data-column="${column}"]`).textContent();
export const names = (page) => page.locator("td.name").allTextContents();
export const mainText = (page) => page.locator("main").textContent();

export async function markedLines(page) {
  await page.locator(".marked").first().waitFor();
  return page.locator(".marked").evaluateAll((rows) => rows.map((row) => +row.dataset.line));
}
