// Usage: node read_trace.js FILE
// Prints the calls that the trace engine of Chromium's DevTools finds in a Trace Event file.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { chromium } from "playwright-core";

// It runs in the page. Each call is given with its process, and the call around it.
async function read(text) {
  const { TraceModel } = await import(window.location.href);
  const model = TraceModel.Model.createWithAllHandlers();
  await model.parse(JSON.parse(text).traceEvents);
  const parsed = model.parsedTrace();
  const { Meta, Renderer } = parsed.data ?? parsed;
  return [...Renderer.entryToNode].map(([call, node]) => [
    Meta.processNames.get(call.pid).args.name,
    call.name,
    node.parent?.entry.name ?? null,
  ]);
}

const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
const browser = await chromium.launch({ executablePath });
try {
  const page = await browser.newPage();
  await page.goto("devtools://devtools/bundled/models/trace/trace.js");
  console.log(JSON.stringify(await page.evaluate(read, readFileSync(process.argv[2], "utf8"))));
} finally {
  await browser.close();
}
