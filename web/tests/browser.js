// Opens a page in the system's Chromium, and fails on any error or request that it causes.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export async function withPage(file, visit, options = {}) {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  const browser = await chromium.launch({ executablePath });
  try {
    const page = await browser.newPage({ viewport: { width: 1366, height: 768 }, ...options });
    const url = pathToFileURL(file).href;
    const problems = [];
    page.setDefaultTimeout(30_000);
    page.on("pageerror", (error) => problems.push(error.stack));
    page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
    const isOwn = (request) => request.isNavigationRequest() && request.url().startsWith("file:");
    page.on("request", (request) => isOwn(request) || problems.push(request.url()));
    await page.goto(url);
    await page.locator("nav").waitFor();
    await visit(page).finally(() => assert.deepEqual(problems, []));
  } finally {
    await browser.close();
  }
}

export async function openView(page, title) {
  await page.locator("nav").getByText(title, { exact: true }).click();
  await page.locator(`main.${title.toLowerCase()}`).waitFor();
}

export const viewTitles = (page) => page.locator("nav a").allTextContents();
