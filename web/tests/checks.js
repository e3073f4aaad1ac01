// Usage: node checks.js CHECK...
// Each check reads CHECK.html, against the report in CHECK.json. They share one browser.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { openView, withPage } from "./browser.js";
import { cell, mainText, markedLines, names, percent, rowNamed } from "./reading.js";

const selectedRows = (page) => page.locator("tr[aria-selected=true]");
const button = (page, name) => page.getByRole("button", { name, exact: true });

async function choicesAreKept(page) {
  await openView(page, "Tree");
  await button(page, "All sampled code").click();
  await button(page, "Hot path").click();
  await button(page, "Self").click();
  await selectedRows(page).getByTitle("hot", { exact: true }).waitFor();
  assert.deepEqual(await names(page), ["main", "hot"]);
  const shared = page.url();
  await page.getByRole("searchbox").fill("tiny");
  await page.reload();
  await rowNamed(page, "tiny").waitFor();
  assert.equal(await page.getByRole("searchbox").inputValue(), "tiny");
  await page.goto(shared);
  await rowNamed(page, "tiny").waitFor({ state: "detached" });
  assert.deepEqual(await names(page), ["main", "hot"]);
  assert.equal(await page.locator("th[aria-sort]").textContent(), "Self");

  await openView(page, "Flame");
  await page.locator(".frame", { hasText: "hot" }).dblclick();
  await page.reload();
  await page.locator(".frame", { hasText: "hot" }).waitFor();
  assert.equal(await page.locator(".frame", { hasText: "main" }).count(), 0);
  await button(page, "Dark").click();
  await page.goBack();
  await page.locator("main.tree").waitFor();
  assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
}

const checks = {
  // A real run of a loop that walks down the columns of an array.
  async diagnosis(page, report) {
    const [finding] = report.findings;
    const loop = report.loops.find(({ id }) => id === finding.loop);
    await page.getByText(finding.message).click();
    await page.locator("main.loops [data-part]").first().waitFor();
    assert.equal(await cell(selectedRows(page).first(), "Self"), loop.self_seconds.toFixed(3));
    const [largest, seconds] = Object.entries(loop.account).sort((a, b) => b[1] - a[1])[0];
    const drawn = await page.locator(`[data-part=${largest.split("_")[0]}] rect`).boundingBox();
    const chart = await page.locator("main svg").boundingBox();
    assert.ok(Math.abs(drawn.width / chart.width - seconds / loop.self_seconds) < 0.01);
    await page
      .getByLabel(/^Its accesses/)
      .getByText("strided by 16,000 B")
      .first()
      .waitFor();

    const saving = page.waitForEvent("download");
    await button(page, "Save SVG").click();
    const svg = readFileSync(await (await saving).path(), "utf8");
    assert.match(svg, /<rect [^>]*fill="rgb\(255, 255, 255\)".*>Where its own time goes/);
    assert.ok(svg.includes(await page.locator(".key").first().textContent()));

    await page.keyboard.press("s");
    assert.deepEqual(await markedLines(page), [finding.line]);
    const beside = page.locator(`[data-beside="${finding.line}"]`);
    await beside.getByText(finding.message).waitFor();
    await button(page, `Assembly of line ${finding.line}`).click();
    await page.getByLabel("Margin").selectOption("instructions");
    await page.reload();
    await beside.locator(".assembly").waitFor();
    const here = ({ file, line }) => file === finding.file && line === finding.line;
    assert.deepEqual(
      await beside.locator(".code").allTextContents(),
      report.instructions.filter(here).map(({ text }) => text),
    );
    const margin = await page.locator(".marked .number").nth(1).textContent();
    const shown = parseFloat(margin) * { k: 1e3, M: 1e6, G: 1e9 }[margin.at(-1)];
    assert.ok(Math.abs(shown / report.lines.find(here).counts.instructions.value - 1) < 0.01);

    await openView(page, "Data");
    assert.equal(await page.locator(".shown h2").textContent(), report.data_objects[0].name);
    await page.locator(".shown").getByText(`causes.c:${finding.line}`).first().waitFor();
  },

  // Many ranks wait in MPI_Allreduce at many lines. main calls hot, which calls tiny.
  async job(page, report) {
    const overview = await mainText(page);
    assert.ok(overview.includes(percent(report.metrics.load_balance.value)));
    assert.match(overview, /those on loops need exact counts/);

    await openView(page, "Balance");
    const last = report.uneven_lines.length - 1;
    assert.equal(report.uneven_lines[last].late, null);
    for (const number of [1, last]) {
      await page.locator("tbody td.name").nth(number).click();
      await page
        .locator("main p", { hasText: `a.c:${report.uneven_lines[number].line}:` })
        .waitFor();
      assert.equal(await selectedRows(page).count(), 1);
    }
    await openView(page, "Profile");
    await rowNamed(page, "MPI_Allreduce").click();
    await page.keyboard.press("s");
    await page.getByText("no source line for MPI_Allreduce").waitFor();
    assert.equal(await page.locator(".marked").count(), 0);
    await choicesAreKept(page);
  },

  // Two instances of a template lie on one line, and a third function is new since the run before.
  async templates(page) {
    await openView(page, "Profile");
    await rowNamed(page, "scale<double>").click();
    await openView(page, "Roofline");
    assert.equal(await page.locator(".point.chosen").textContent(), "scale<double>");
    assert.equal(await selectedRows(page).count(), 1);
    await page.getByText("measured on a busy machine").waitFor();
    await openView(page, "Compare");
    const listed = await page.locator("main table").first().locator("td.name").allTextContents();
    assert.ok(listed.includes("added (new)") && listed.includes("removed (gone)"));
  },

  // Its list of phases is missing.
  async damaged(page) {
    await openView(page, "Phases");
    assert.match(await page.getByRole("alert").textContent(), /TypeError/);
    await openView(page, "Profile");
    await rowNamed(page, "added").waitFor();
  },
};

const wanted = process.argv.slice(2);
await withPage(`${wanted[0]}.html`, async (page) => {
  for (const name of wanted) {
    await page.goto(pathToFileURL(`${name}.html`).href);
    await page.locator("nav").waitFor();
    await checks[name](page, JSON.parse(readFileSync(`${name}.json`)));
  }
});
