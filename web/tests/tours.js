// Usage: node tours.js TOUR PAGE REPORT_JSON
// Walks through a page as a reader would, and checks what it shows against `fathom report --json`.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { openView, viewTitles, withPage } from "./browser.js";
import { cell, mainText, markedLines, names, number, percent, rowNamed } from "./reading.js";

const [tour, file, reportFile] = process.argv.slice(2);
const report = JSON.parse(readFileSync(reportFile));

async function eachView(page, look) {
  for (const title of await viewTitles(page)) {
    await openView(page, title);
    await look(title);
  }
}

async function pies(page) {
  for (const [title, rows] of [
    ["Time by class of operation", report.classes],
    ["Time by operation and function", report.activities],
  ]) {
    for (const { name, share } of rows.slice(0, 3)) {
      const slice = page.getByLabel(title).locator(`[data-slice="${name}"]`);
      assert.ok((await slice.textContent()).includes(percent(share)));
    }
  }
  const saving = page.waitForEvent("download");
  await page.getByText("Save SVG").first().click();
  const svg = readFileSync(await (await saving).path(), "utf8");
  assert.match(svg, /^<svg xmlns=.*fill: rgb/);
  assert.doesNotMatch(svg, /var\(/);
}

async function loadBalance(page) {
  const [finding] = report.findings;
  await page.getByText(finding.message).click();
  await page.locator("main.balance [data-count='32']").waitFor();
  const line = report.uneven_lines.find((row) => row.line === finding.line && row.waits);
  const late = await page
    .locator("[data-late]")
    .evaluateAll((all) => all.map((e) => +e.dataset.late));
  assert.deepEqual(late, line.late);
  assert.ok(late.includes(0) && late.includes(31));
  const chosen = page.locator("tr[aria-selected=true]").first();
  assert.equal(await cell(chosen, "Could win, s"), line.gain_seconds.toFixed(3));

  await page.keyboard.press("s");
  await page.reload();
  assert.deepEqual(await markedLines(page), [finding.line]);
  assert.match(await page.locator(".marked").textContent(), /MPI_Allreduce/);
}

async function profileTable(page) {
  await openView(page, "Profile");
  const flush = report.activities.find(({ name }) => name === "MPI_Win_flush");
  const row = rowNamed(page, flush.name);
  assert.equal(number(await cell(row, "Time")), number(flush.seconds.toFixed(3)));
  await page.getByRole("button", { name: "Percent" }).click();
  await row.getByText(percent(flush.share)).waitFor();

  await row.dblclick();
  await page.locator("dialog [data-count='32']").waitFor();
  await page.keyboard.press("Escape");
  await page.locator("dialog").waitFor({ state: "detached" });
  await page.keyboard.press("ArrowRight");
  await page.locator("tr[aria-level='2']", { hasText: flush.name }).first().waitFor();
  assert.equal(
    await page.locator("tr[aria-level='2']", { hasText: flush.name }).count(),
    flush.sites.length,
  );

  await page.getByRole("button", { name: "Bytes" }).click();
  await page.locator("th[aria-sort=descending]").waitFor();
  assert.equal((await names(page))[0], "MPI_Get");
  await page.keyboard.press("/");
  await page.keyboard.type("barrier");
  await rowNamed(page, "MPI_Get").waitFor({ state: "detached" });
  assert.deepEqual(await names(page), ["MPI_Barrier", "MPI_Barrier in main"]);
}

async function treeTable(page) {
  await openView(page, "Tree");
  await page.getByText("Hot path").click();
  let level = null,
    hottest;
  for (
    let calls;
    (calls = report.operation_tree.filter(({ parent }) => parent === level)).length;
  ) {
    const next = calls.reduce((a, b) => (b.seconds > a.seconds ? b : a));
    if (hottest && next.seconds < hottest.self_seconds) break;
    hottest = next;
    level = hottest.id;
  }
  const row = page.locator("tr[aria-selected=true]", { hasText: hottest.name });
  assert.equal(await cell(row, "Time"), percent(hottest.share));
}

async function tapTheWaitOf(finding, page, chart) {
  await openView(page, "Overview");
  await page.getByText(finding.message).click();
  const call = await chart.locator(".outline").boundingBox();
  assert.ok(call.width > (await chart.boundingBox()).width / 4);
  await chart.dispatchEvent("click", {
    clientX: call.x + call.width / 2,
    clientY: call.y + call.height / 2,
  });
  // A probe waits for a message, but does not receive it.
  const { operation } = report.sites.find(({ line }) => line === finding.line);
  const told = operation === "MPI_Probe" ? /late sender$/ : /late sender · 4 B from rank 2$/;
  await page.getByRole("status").getByText(told).waitFor();
}

const tours = {
  async ppw(page) {
    await pies(page);
    await loadBalance(page);
    await profileTable(page);
    await treeTable(page);
    await openView(page, "Flame");
    await page.locator(".frame", { hasText: "sort_bucket" }).first().waitFor();
    await openView(page, "Matrix");
    const corner = await page.locator("main .blank").boundingBox();
    await page.mouse.click(corner.x + 2, corner.y + 2);
    await page.locator("main svg").press("ArrowDown");
    const bytes = report.matrix.bytes[1][0].toLocaleString("en-US");
    await page.getByText(`From rank 1 to rank 0: ${bytes} bytes.`).waitFor();
    await openView(page, "Phases");
    const phases = (await names(page)).filter((name) => !name.startsWith("all "));
    assert.equal(phases.length, report.phases.length);
  },

  async hpmviz(page) {
    await openView(page, "Source");
    const region = report.regions.find(({ label }) => label === "work");
    const section = page.getByRole("option", { name: /^work/ });
    await section.click();
    await page.locator(`.marked[data-line="${region.end_line}"]`).waitFor();
    const lines = await markedLines(page);
    assert.deepEqual([lines[0], lines.at(-1)], [region.line, region.end_line]);
    assert.equal(await page.locator(".marked .keyword").first().textContent(), "call");

    await section.click({ button: "right" });
    for (const name of ["flops", "instructions"]) {
      const shown = await page.locator(`dialog [data-name=${name}] .number`).textContent();
      assert.equal(number(shown), region.counts[name].value);
    }
    await page.getByRole("button", { name: "Close" }).click();
    await page.locator("dialog").waitFor({ state: "detached" });
    await section.press("Enter");
    await page.locator("dialog [data-name=mflops]").waitFor();
    await page.keyboard.press("Escape");
    await page.locator("dialog").waitFor({ state: "detached" });
  },

  async timeline(page) {
    const chart = page.locator("main.timeline svg");
    const findings = report.findings.filter(({ kind }) => kind === "late_sender");
    for (const each of findings) await tapTheWaitOf(each, page, chart);
    const finding = findings.at(-1);
    await page.getByRole("button", { name: "All" }).click();
    await page.waitForURL((now) => !now.hash.includes("timeline.to"));
    await chart
      .locator(`.messages[data-count="${report.trace.messages}"]`)
      .waitFor({ state: "attached" });
    assert.notEqual(await chart.locator(".waits").getAttribute("d"), "");

    const waiting = await chart.locator(".outline").boundingBox();
    await page.mouse.move(waiting.x + waiting.width / 2, waiting.y + waiting.height / 2);
    await page
      .getByRole("status")
      .getByText(new RegExp(`:${finding.line} · .* late sender`))
      .waitFor();
    await page.mouse.wheel(0, -200);
    await page.waitForURL(/to=/);
    const zoomed = await chart.locator(".outline").boundingBox();
    assert.ok(zoomed.width > 1.5 * waiting.width);
    const url = page.url();
    await page.mouse.down();
    await page.mouse.move(waiting.x + waiting.width / 2 - 40, waiting.y + 5, { steps: 4 });
    await page.mouse.up();
    await page.waitForURL((now) => now.href !== url);
    assert.ok((await chart.locator(".outline").boundingBox()).x < zoomed.x);
  },

  async machine(page) {
    await openView(page, "Roofline");
    await page.locator("circle.point").first().waitFor();
    assert.equal(await page.locator("circle.point").count(), report.roofline.points.length);
    for (const { name, bound, level } of report.roofline.points)
      assert.equal(await cell(rowNamed(page, name), "Bound by"), level ?? bound ?? "–");
    assert.equal(await cell(rowNamed(page, "stream"), "of DRAM"), "~0.111");
    await rowNamed(page, "stream").click();
    const { levels } = report.roofline.points.find(({ name }) => name === "stream");
    await page.locator("[data-level=memory]").waitFor();
    assert.equal(await page.locator("[data-level]").count(), levels.length);
    assert.ok((await page.locator(".names text").allTextContents()).includes("dense"));
    await page.getByLabel("Bytes of").selectOption("memory");
    await page.getByText("FLOPs per byte from memory").waitFor();
    await openView(page, "Memory");
    assert.equal(await cell(rowNamed(page, "all of socket 0"), "Both"), "20 GB");
    assert.match(await mainText(page), /In all 10.0 GB\/s, signal/);
    const [{ channels }] = report.memory;
    const rate = `${channels[1].total_bytes_per_second / 1e9} GB/s`;
    assert.ok((await page.locator("[data-channel='0.1']").textContent()).endsWith(rate));
  },

  // Its runs take 8, 4 and 4 s, on 1, 2 and 4 ranks.
  async scaling(page) {
    await openView(page, "Compare");
    assert.equal(await cell(rowNamed(page, "Wall time, s"), "Percent"), "−50.0%");
    const clipped = (all) => all.filter((one) => one.scrollWidth > one.clientWidth).length;
    assert.equal(await page.locator(".scroller").evaluateAll(clipped), 0);
    await openView(page, "Scaling");
    await page.locator("svg circle").first().waitFor();
    assert.deepEqual(await page.locator("svg circle + text").allTextContents(), [
      "100.0%",
      "100.0%",
      "50.0%",
    ]);
    assert.equal(await cell(rowNamed(page, "4.fathom"), "Speed-up"), "2");
  },

  // Its runs have an estimated 1234 and 4321 FLOPs, and were killed.
  async marks(page) {
    assert.match(await mainText(page), /killed by signal 9/);
    await openView(page, "Profile");
    assert.equal(await cell(rowNamed(page, "main"), "FLOPs"), "~4,321");
    await openView(page, "Compare");
    const row = rowNamed(page, "FLOPs");
    assert.deepEqual([await cell(row, "Before"), await cell(row, "Change")], ["~1,234", "3,087"]);
    await page.locator(".setup").getByText(report.command.join(" ")).waitFor();
  },

  async columns(page) {
    await openView(page, "Profile");
    const row = rowNamed(page, "hot");
    assert.deepEqual([await cell(row, "<b>Reads</b>"), await cell(row, "r/w")], ["720", "9"]);
    await openView(page, "Source");
    const margin = (selector) => page.locator(`.listing ${selector} .number`).allTextContents();
    assert.deepEqual((await margin("thead")).slice(1), ["FLOPs", "<b>Reads</b>", "r/w"]);
    assert.deepEqual((await margin('[data-line="1"]')).slice(1, -1), ["555", "720", "9"]);
    assert.deepEqual((await margin('[data-line="2"]')).slice(1, -1), ["", "31", ""]);
  },

  async lanes(page) {
    await openView(page, "Timeline");
    for (const { thread } of report.workers)
      await page.locator("main svg").getByText(`thread ${thread}`).first().waitFor();
    assert.ok(!(await page.locator(".key").allTextContents()).includes("other"));
  },

  async markup(page) {
    const markup = report.command[0];
    await eachView(page, async (title) => {
      if (["Overview", "Source", "Profile", "Tree", "Flame"].includes(title))
        await page.locator("main").getByText(markup).first().waitFor({ state: "attached" });
      assert.equal(await page.locator("#planted").count(), 0);
    });
    await openView(page, "Source");
    assert.match(await page.locator(".listing").textContent(), /caf\uFFFD/);
  },

  async empty(page) {
    assert.match(await mainText(page), /This profile is incomplete/);
    await eachView(page, async (title) =>
      assert.match(
        await mainText(page),
        title === "Run" ? /unknown CPU/ : /fathom (run|view|peak) /,
      ),
    );
  },
};

await withPage(file, tours[tour]);
