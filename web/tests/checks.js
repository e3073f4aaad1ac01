// Usage: node checks.js NAME...
// NAME.html is checked against the report in NAME.json, by the check of that name if there is one.
// With NAME.texts.json, it must also say all that those texts do, and be well laid out.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { pageAgreesWith } from "./agreement.js";
import { openView, withPage } from "./browser.js";
import { isWellLaidOut } from "./layout.js";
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

async function blockedCallHasItsCaller(page) {
  await openView(page, "Phases");
  const phase = rowNamed(page, "slow from 2 s");
  assert.match(await phase.textContent(), /read, blocked in load_input/);
  assert.equal(await cell(phase, "Blocked"), "1.550");
  await phase.locator(".twisty").click();
  await rowNamed(page, "read").locator(".twisty").click();
  assert.equal(await cell(rowNamed(page, "load_input"), "Blocked"), "1.500");
  assert.equal(await cell(rowNamed(page, "load_mesh"), "Blocked"), "0.050");
  await page.getByLabel("Rate", { exact: true }).selectOption("utilization_percent");
  await page.reload();
  assert.equal(await page.getByLabel("Rate", { exact: true }).inputValue(), "utilization_percent");
  await rowNamed(page, "load_input").getByRole("link").click();
  assert.deepEqual(await markedLines(page), [3]);
}

async function longListsAndFilesGoOn(page) {
  await openView(page, "Profile");
  assert.equal(await rowNamed(page, "f319").count(), 0);
  await page.getByRole("button", { name: /^Show more/ }).click();
  await rowNamed(page, "f319").waitFor();
  await openView(page, "Source");
  await button(page, "Later lines").click();
  await page.locator('[data-line="7600"]').getByText("the_end").waitFor();
  assert.equal(await page.locator('[data-line="1"]').count(), 0);
  await button(page, "Earlier lines").click();
  await page.locator('[data-line="2501"]').waitFor({ state: "attached" });
}

async function longNamesLoseTheirMiddle(page, names) {
  const usual = page.viewportSize();
  await page.setViewportSize({ width: 900, height: 600 });
  await openView(page, "Profile");
  for (const name of names) {
    const [start, end] = await rowNamed(page, name).locator(".name .shortened > span").all();
    assert.ok(await start.evaluate((span) => span.scrollWidth > span.clientWidth));
    assert.ok(name.endsWith(await end.textContent()));
    const [last, all] = [
      await end.boundingBox(),
      await rowNamed(page, name).locator(".name").boundingBox(),
    ];
    assert.ok(last.width > 80 && last.x + last.width <= all.x + all.width);
  }
  await page.setViewportSize(usual);
}

// It runs in the page. A slanted text has no box of its own, so the letters are compared.
function leastGapBetween(texts) {
  const letters = texts.flatMap((text) =>
    [...text.textContent].map((_, number) => {
      const { x, y } = text.getStartPositionOfChar(number).matrixTransform(text.getCTM());
      return { text, x, y };
    }),
  );
  const gapsFrom = (a) =>
    letters.filter((b) => a.text !== b.text).map((b) => Math.hypot(a.x - b.x, a.y - b.y));
  return Math.min(...letters.map((a) => Math.min(...gapsFrom(a))));
}

const checks = {
  // A real run on two ranks, which an earlier release measured.
  async kept(page, report) {
    await openView(page, "Matrix");
    const { x, y, width, height } = await page.locator("main .blank").boundingBox();
    for (const [from, to] of [
      [1, 0],
      [0, 1],
    ]) {
      await page.touchscreen.tap(x + ((to + 0.5) * width) / 2, y + ((from + 0.5) * height) / 2);
      const bytes = report.matrix.bytes[from][to]?.toLocaleString("en-US");
      await page
        .getByText(`From rank ${from} to rank ${to}: ${bytes ? `${bytes} bytes` : "nothing"}.`)
        .waitFor();
    }
  },

  // A script computes, and then waits in `read` for two of its functions.
  async script(page) {
    await blockedCallHasItsCaller(page);
    const kindOf = (text) =>
      page.locator(".code span").getByText(text, { exact: true }).getAttribute("class");
    assert.deepEqual(
      [await kindOf("def"), await kindOf("load_input"), await kindOf("# it's slow")],
      ["keyword", "function", "comment"],
    );
  },

  // It has 320 small functions, two hot ones with long names, and a file of 7,600 lines.
  async long(page, report) {
    await longNamesLoseTheirMiddle(
      page,
      report.functions.slice(0, 2).map(({ name }) => name),
    );
    await longListsAndFilesGoOn(page);
  },

  // Twelve functions lie on one spot, and a faster one computes in single precision. The caches'
  // roofs coincide.
  async crowded(page, report) {
    await openView(page, "Roofline");
    await page.locator(".names text").first().waitFor();
    assert.deepEqual(
      (await page.locator(".names text").allTextContents()).sort(),
      report.roofline.points.map(({ name }) => name).sort(),
    );
    await rowNamed(page, "single").click();
    await page.locator(".point.chosen", { hasText: "single" }).waitFor();
    const dot = Number(await page.locator(".point.chosen").getAttribute("cy"));
    const roofs = await page
      .locator(".roofs line")
      .evaluateAll((all) =>
        all
          .filter(({ y1, y2 }) => y1.baseVal.value === y2.baseVal.value)
          .map(({ y1 }) => y1.baseVal.value),
      );
    assert.equal(roofs.filter((y) => y < dot).length, 1);
    await page.locator(".roofs").getByText("256-bit sp 96 GFLOP/s").waitFor();
    await page.locator(".axis").getByText("1 GFLOP/s", { exact: true }).waitFor();
    assert.ok((await page.locator(".roofs text").evaluateAll(leastGapBetween)) > 9);
  },

  // In its one lane, each of many sends takes 99 times as long as the wait before it.
  async dense(page) {
    await openView(page, "Timeline");
    const calls = page.locator("main .calls");
    await calls.first().waitFor();
    const colors = await calls.evaluateAll((all) =>
      all.map((each) => window.getComputedStyle(each).fill),
    );
    const send = page.locator(".key", { hasText: "send" }).locator(".swatch");
    assert.deepEqual(colors, [
      await send.evaluate((key) => window.getComputedStyle(key).backgroundColor),
    ]);
    const { x, y, width, height } = await calls.boundingBox();
    await page.touchscreen.tap(x + width / 2, y + height / 2);
    await page
      .getByRole("status")
      .getByText(/^rank 0 · MPI_/)
      .waitFor();
  },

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
    const margin = await page.locator(".marked > .number:not(.faint)").last().textContent();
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
    await page.locator(".notes").getByText("measured on a busy machine").waitFor();
    await rowNamed(page, "added").click();
    await page.keyboard.press("s");
    await page.getByText("no source line for added").waitFor();
    await openView(page, "Compare");
    const listed = await page.locator("main table").first().locator("td.name").allTextContents();
    assert.ok(listed.includes("added (new)") && listed.includes("removed (gone)"));
    assert.ok(
      await page.locator("main").evaluate((main) => main.scrollHeight <= 2 * main.clientHeight),
    );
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
await withPage(
  `${wanted[0]}.html`,
  async (page) => {
    for (const name of wanted) {
      await page.goto(pathToFileURL(`${name}.html`).href);
      await page.locator("nav").waitFor();
      const [report, texts] = [JSON.parse(readFileSync(`${name}.json`)), `${name}.texts.json`];
      assert.ok(checks[name] || existsSync(texts), `nothing checks ${name}`);
      await checks[name]?.(page, report);
      if (!existsSync(texts)) continue;
      await pageAgreesWith(page, JSON.parse(readFileSync(texts)), report);
      await isWellLaidOut(page);
    }
  },
  { hasTouch: true },
);
