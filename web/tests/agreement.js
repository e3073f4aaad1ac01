// Checks that the page says all that the text report does. Each word and figure that a view of the
// report prints must be somewhere in the page's views on that subject, once everything there has
// been opened. Headings may be worded otherwise, and figures rounded otherwise.
import assert from "node:assert/strict";

// For each option of `fathom report`: the views, and the words that the page puts another way.
const SUBJECTS = {
  overview: [["overview"], "in"],
  regions: [["regions"]],
  flat: [["profile", "overview"]],
  loops: [["loops"]],
  data: [["data"], "misses are put down only by the simulation with"],
  assembly: [["source"]],
  tree: [["tree"]],
  threads: [["tree"]],
  source: [["source"], "scalar"],
  processes: [["run"]],
  phases: [["phases"], "profile time series"],
  placement: [["run"]],
  counts: [["overview"]],
  settings: [["run"]],
  roofline: [["roofline"], "region"],
  memory: [["memory"]],
  operations: [["profile"], "unknown caller"],
  balance: [["balance"], "computation sampled to of waiting for"],
  matrix: [["matrix"]],
  "by-rank": [["profile"]],
  "by-thread": [["profile"]],
};

// Charts made of characters, their legends, and the ends of tables.
const NO_FACTS =
  /^\s*(\[[\d.]+\]$|\[\.\.\.\]:|\.\.\. and |From the row's |\d+ {2}[\d.]{9,}$|[ _.:=+*#-]*$)/;
const TOKEN =
  /0x[\da-f]+|[A-Za-z_]\w*|([<>])?(\d+(?:,\d{3})*(?:\.(\d+))?)(e-\d+)?(?: ?([numµkMGT])?(?:B\/s|B|FLOP\/s|s)\b|([kMGT])\b|x\b)?/g;
const SCALES = { n: 1e-9, u: 1e-6, µ: 1e-6, m: 1e-3, k: 1e3, M: 1e6, G: 1e9, T: 1e12 };

function tokensOf(text) {
  const [words, figures] = [[], []];
  for (const [all, bound, digits, decimals, power, ...prefixes] of text.matchAll(TOKEN)) {
    const scale = (SCALES[prefixes[0] ?? prefixes[1]] ?? 1) * Number(`1${power ?? ""}`);
    const value = Number(digits?.replaceAll(",", "")) * scale;
    const rounding = (scale * 10 ** -(decimals?.length ?? 0)) / 2;
    if (!digits) words.push(all.toLowerCase());
    else if (!bound) figures.push({ all, value, rounding, isWhole: !decimals });
  }
  return { words, figures };
}

// Factors between the units of the two: the text's roofline is in GFLOP/s and its efficiencies go up
// to 1, and the page keeps MFLOP/s apart from its figure.
const UNITS = { roofline: [1, 1e9], counts: [1, 100, 1e-6], overview: [1, 1e-6] };

// The page drops trailing zeros, so its "4" has three digits.
function agree(said, shown, option) {
  const rounding = shown.isWhole ? Math.min(shown.rounding, shown.value / 200) : shown.rounding;
  return (UNITS[option] ?? [1]).some(
    (unit) =>
      Math.abs(said.value * unit - shown.value) <= 1.001 * (said.rounding * unit + rounding),
  );
}

// The page has the instructions of the lines that it holds.
function instructionsWithSource(lines) {
  let hasSource = false;
  return lines.flatMap((line) => {
    const [, figures, address, code] = /^(.*?) +([\da-f]+) {2}\|* {4}([a-z].*)$/.exec(line) ?? [];
    if (!code) hasSource = /^[ |]+\S+:\d+ {2}\S/.test(line);
    return code && hasSource ? `  ${figures} 0x${address} ${code.replace(/ +[<#;].*/, "")}` : [];
  });
}

function factsOf(text, option) {
  const lines = text.split("\n");
  if (option === "assembly") return instructionsWithSource(lines);
  let awaitsColumns = false;
  return lines.filter((line) => {
    if (NO_FACTS.test(line)) return false;
    const cells = line.trim().split(/ {2,}/);
    const isTitle = /^\S/.test(line);
    const isColumns =
      awaitsColumns &&
      (/^ *(from \\ to|line$)/.test(line) ||
        (cells.length > 1 && !cells.some((cell) => /^[~<>]?\d/.test(cell))));
    awaitsColumns = isTitle || (awaitsColumns && cells.length === 1);
    return !isTitle && !isColumns;
  });
}

// It runs in the page, and gives all the text that a reader can bring up in one view.
async function readView(view) {
  const texts = new Set();
  const all = (selector) => [...document.querySelectorAll(`main ${selector}`)];
  const after = async (action) => {
    action();
    await new Promise((done) => window.setTimeout(done));
    const nodes = document.createTreeWalker(
      document.querySelector("main"),
      window.NodeFilter.SHOW_TEXT,
    );
    while (nodes.nextNode()) texts.add(nodes.currentNode.data);
    for (const each of all(":is([title], .code, .number)"))
      texts.add(each.title || each.textContent);
  };
  const go = (choices) =>
    after(() => {
      window.history.replaceState(null, "", `#${new window.URLSearchParams({ view, ...choices })}`);
      window.dispatchEvent(new window.PopStateEvent("popstate"));
    });
  const set = (input, value, event) =>
    after(() => {
      input.value = value;
      input.dispatchEvent(new window.Event(event));
    });
  const more = () => all(".scroller > button")[0];
  const readTables = async () => {
    for (const row of all(".table tbody tr").slice(0, view === "balance" ? 12 : 1)) {
      await after(() => row.focus());
      await after(() => row.dispatchEvent(new window.MouseEvent("dblclick")));
      await after(() => all("dialog")[0]?.close());
    }
    // Every row matches a blank, and a search opens the rows above those that match.
    for (const input of all("input[type=search]")) await set(input, " ", "input");
    while (more()) await after(() => more().click());
  };

  for (const choices of [
    {},
    ...(/profile|tree/.test(view) ? [{ percent: 1 }, { rows: "samples" }] : []),
  ]) {
    await go(choices);
    await readTables();
  }
  for (const tab of all(".tabs button")) await after(() => tab.click());
  for (const [number, { value: file }] of all("[aria-label=File] option").entries()) {
    await go({ file });
    for (const { value } of all("[aria-label=Margin] option"))
      await set(all("[aria-label=Margin]")[0], value, "change");
    const lines = all("tr:has(.opener button)").map((row) => row.dataset.line);
    await go({ file, [`assembly.${number}`]: lines.join(".") });
  }
  return [...texts].join("\n");
}

// `texts` has what the report prints for each option.
export async function pageAgreesWith(page, texts, report) {
  const read = new Map();
  const missing = [];
  // Code without lines is placed by its module in the text, and by its function in the page.
  const modules = report.modules.map(({ module }) => module.split("/").at(-1));
  const withoutModules = (line) =>
    line
      .split(" ")
      .filter((word) => !modules.includes(word.replace(/:$/, "")))
      .join(" ");
  for (const [option, text] of Object.entries(texts)) {
    assert.ok(SUBJECTS[option], `no view of the page is named for --${option}`);
    const [views, reworded = ""] = SUBJECTS[option];
    for (const view of views)
      if (!read.has(view)) read.set(view, await page.evaluate(readView, view));
    const shown = tokensOf(views.map((view) => read.get(view)).join("\n"));
    const known = new Set([...shown.words, ...reworded.split(" ")]);
    for (const line of factsOf(text, option)) {
      const { words, figures } = tokensOf(withoutModules(line).replaceAll("n/a", ""));
      const lacking = [
        ...words.filter((word) => !known.has(word)),
        ...figures
          .filter((said) => !shown.figures.some((each) => agree(said, each, option)))
          .map(({ all }) => all),
      ];
      if (lacking.length) missing.push(`--${option} has ${lacking.join(" ")} in: ${line.trim()}`);
    }
  }
  assert.equal(missing.length, 0, `The page lacks what the report says.\n${missing.join("\n")}`);
}
