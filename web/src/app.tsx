// The frame around every view: the tabs, the switches and their keys.
import type { FunctionComponent } from "preact";
import { useEffect, useErrorBoundary, useLayoutEffect } from "preact/hooks";
import type { Page } from "./data";
import * as show from "./format";
import { Empty } from "./parts/notices";
import { type Choices, choose, Context, linkTo, selecting, useChoices, usePage } from "./state";
import { Balance } from "./views/balance";
import { Compare } from "./views/compare";
import { Data } from "./views/data";
import { Flame } from "./views/flame";
import { Regions, Run } from "./views/listed";
import { Loops } from "./views/loops";
import { Matrix } from "./views/matrix";
import { Memory } from "./views/memory";
import { Overview } from "./views/overview";
import { Phases } from "./views/phases";
import { Roofline } from "./views/roofline";
import { Scaling } from "./views/scaling";
import { Source } from "./views/source";
import { Profile, Tree } from "./views/tables";
import { Timeline } from "./views/timeline";

const VIEWS: [string, FunctionComponent, (page: Page) => unknown][] = [
  ["Overview", Overview, () => true],
  ["Source", Source, (page) => page.sources.length + page.report.regions.length],
  ["Regions", Regions, ({ report }) => report.regions.length],
  ["Loops", Loops, ({ report }) => report.loops.length],
  ["Data", Data, ({ report }) => report.data_objects.length],
  ["Profile", Profile, ({ report }) => report.functions.length + report.activities.length],
  ["Tree", Tree, ({ report }) => report.call_tree.length + report.operation_tree.length],
  ["Flame", Flame, ({ report }) => report.call_tree.length],
  ["Balance", Balance, ({ report }) => report.uneven_lines.length],
  ["Matrix", Matrix, ({ report }) => report.matrix],
  ["Roofline", Roofline, ({ report }) => report.roofline.points.length],
  ["Memory", Memory, ({ passages }) => passages.some(({ topic }) => topic === "memory")],
  ["Phases", Phases, ({ report }) => report.series.length],
  ["Timeline", Timeline, (page) => page.timeline],
  ["Run", Run, () => true],
  ["Compare", Compare, (page) => page.diff],
  ["Scaling", Scaling, (page) => page.scaling],
];
const NAMES = VIEWS.map(([title]) => title.toLowerCase());

function isDark(choices: Choices): boolean {
  return choices.theme
    ? choices.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
}

function Selection({ choices }: { choices: Choices }) {
  const where = show.place({ file: choices.file, line: Number(choices.line) });
  if (!choices.name && !where) return null;
  return (
    <span class="selection">
      <a href={linkTo({ view: "source" })} title="Show the source (s)">
        {[choices.name, where].filter(Boolean).join(" at ")}
      </a>
      <button aria-label="Clear the selection" onClick={() => choose(selecting({}))}>
        ×
      </button>
    </span>
  );
}

// A view that throws takes nothing else with it, and is tried again after the next choice.
function Guarded({ View }: { View: FunctionComponent }) {
  const [error, retry] = useErrorBoundary() as [unknown, () => void];
  useLayoutEffect(() => void (error && retry()), [usePage().choices]);
  if (!error) return <View />;
  return (
    <div role="alert">
      <Empty why="This view failed, which is a fault of fathom's. The others still work.">
        <code>{String(error)}</code>
      </Empty>
    </div>
  );
}

export function App({ page }: { page: Page }) {
  const choices = useChoices();
  const current = Math.max(0, NAMES.indexOf(choices.view ?? ""));
  const View = VIEWS[current]?.[1] ?? Overview;
  const togglePercent = () => choose({ percent: choices.percent ? "" : "1" });
  const toggleTheme = () => choose({ theme: isDark(choices) ? "light" : "dark" });
  const actions: Partial<Record<string, () => void>> = {
    "[": () => choose({ view: NAMES.at(current - 1) }),
    "]": () => choose({ view: NAMES[(current + 1) % NAMES.length] }),
    "/": () => document.querySelector<HTMLElement>("input[type=search]")?.focus(),
    s: () => choose({ view: "source" }),
    p: togglePercent,
    t: toggleTheme,
  };
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = isDark(choices) ? "dark" : "light";
  }, [choices.theme]);
  useEffect(() => {
    const act = (event: KeyboardEvent) => {
      const action = actions[event.key];
      const typing = (event.target as Element).matches("input, select");
      if (!action || typing || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    };
    addEventListener("keydown", act);
    return () => removeEventListener("keydown", act);
  });

  const command = page.report.command.join(" ");
  return (
    <Context.Provider value={{ ...page, choices }}>
      <header>
        <strong>fathom</strong>
        <code title={command}>{command}</code>
        <Selection choices={choices} />
        <button aria-pressed={!!choices.percent} title="p" onClick={togglePercent}>
          Percent
        </button>
        <button aria-pressed={isDark(choices)} title="t" onClick={toggleTheme}>
          Dark
        </button>
      </header>
      <nav>
        {VIEWS.map(([title, , hasData], number) => (
          <a
            href={linkTo({ view: NAMES[number] })}
            class={hasData(page) ? "" : "lacking"}
            aria-current={number === current ? "page" : undefined}
          >
            {title}
          </a>
        ))}
      </nav>
      <main key={current} class={NAMES[current]}>
        <Guarded View={View} />
      </main>
      <footer>
        {page.cuts.length > 0 && <p>{page.cuts.join(" ")}</p>}
        <kbd>[</kbd> <kbd>]</kbd> views · <kbd>/</kbd> search · <kbd>s</kbd> source · <kbd>p</kbd>{" "}
        percent · <kbd>t</kbd> theme · arrows in tables · <kbd>Enter</kbd> details
        <span class="marks">
          ~ estimate · + partial
          {page.report.translated && " · * includes the cost of exact counting"}
        </span>
      </footer>
    </Context.Provider>
  );
}
