import { useMemo } from "preact/hooks";
import { COLOR_COUNT, colorNumber, OTHER_COLOR } from "../colors";
import type { Call } from "../data";
import * as show from "../format";
import { Chart, fitted } from "../parts/chart";
import { type Key, NoSamples } from "../parts/notices";
import { allOf, type Row, rowKey, selectedAmong, treeOf } from "../parts/rows";
import { choose, selecting, useChoice, usePage } from "../state";

interface Frame {
  row: Row<Call>;
  depth: number;
  start: number; // as shares of the width
  size: number;
}

const FRAME_HEIGHT = 21;
const NARROWEST = 0.001;

function layOut(roots: Row<Call>[], weigh: (row: Row<Call>) => number): Frame[] {
  const total = roots.reduce((sum, row) => sum + weigh(row), 0);
  const frames: Frame[] = [];
  const place = (rows: Row<Call>[], depth: number, start: number) => {
    for (const row of [...rows].sort((a, b) => weigh(b) - weigh(a))) {
      const size = weigh(row) / total;
      if (!(size >= NARROWEST)) break;
      frames.push({ row, depth, start, size });
      place(row.children ?? [], depth + 1, start);
      start += size;
    }
  };
  place(roots, 0, 0);
  return frames;
}

// Those with the widest frames, as many as there are colours.
function largestModules(calls: Call[]) {
  const widest = [...calls].sort((a, b) => (b.total_seconds ?? 0) - (a.total_seconds ?? 0));
  return [...new Set(widest.map(({ module }) => module))].slice(0, COLOR_COUNT);
}

export function Flame() {
  const { report, choices } = usePage();
  const roots = useMemo(() => treeOf(report.call_tree), []);
  const modules = useMemo(() => largestModules(report.call_tree), []);
  const colorOf = (module: string | null) =>
    modules.includes(module) ? colorNumber(modules.indexOf(module)) : OTHER_COLOR;
  const all = useMemo(() => allOf(roots), []);
  const [zoom, setZoom] = useChoice("flame.zoom");
  const [offCpu, setOffCpu] = useChoice("flame.off");
  const [search, setSearch] = useChoice("flame.search");
  const zoomed = zoom ? all[Number(zoom)] : undefined;
  const selected = new Set(selectedAmong(choices, "flame", all));
  const select = (row: Row<Call>) => choose(selecting(row, rowKey("flame", all.indexOf(row))));
  const zoomInto = (row: Row<Call>) => setZoom(String(all.indexOf(row)));
  if (!roots.length) return <NoSamples {...report.sampling} />;

  const weigh = ({ item }: Row<Call>) =>
    (item.total_seconds ?? 0) + (offCpu ? (item.total_off_cpu_seconds ?? 0) : 0);
  const frames = layOut(zoomed ? [zoomed] : roots, weigh);
  const depth = frames.reduce((deepest, frame) => Math.max(deepest, frame.depth), 0);
  const shownModules = new Set(frames.map(({ row }) => row.item.module));
  const keys = modules
    .filter((module) => shownModules.has(module))
    .map((module): Key => [show.brief(show.baseName(module ?? "unknown")), colorOf(module)]);
  const tools = (
    <>
      <input
        type="search"
        placeholder="Search"
        aria-label="Search the frames"
        value={search}
        onInput={(event) => setSearch(event.currentTarget.value)}
      />
      <button aria-pressed={!!offCpu} onClick={() => setOffCpu(offCpu ? "" : "1")}>
        With time off CPU
      </button>
      <button disabled={!zoomed} onClick={() => setZoom("")}>
        Zoom out
      </button>
    </>
  );
  return (
    <>
      <Chart
        title="Sampled calls, callers on top"
        height={FRAME_HEIGHT * (depth + 1)}
        tools={tools}
        keys={keys.length < shownModules.size ? [...keys, ["others", OTHER_COLOR]] : keys}
      >
        {(width) =>
          frames.map(({ row, depth, start, size }) => (
            <g
              key={row}
              class={selected.has(row) ? "frame chosen" : "frame"}
              tabindex={0}
              transform={`translate(${start * width} ${depth * FRAME_HEIGHT})`}
              opacity={row.name.toLowerCase().includes(search.toLowerCase()) ? 1 : 0.25}
              onClick={() => select(row)}
              onDblClick={() => zoomInto(row)}
              onKeyDown={({ key }) => key === "Enter" && (select(row), zoomInto(row))}
            >
              <title>
                {`${row.name}\n${show.duration(weigh(row))}, ${show.percent(size)}\n`}
                {row.item.module}
              </title>
              <rect
                width={Math.max(1, size * width - 1)}
                height={FRAME_HEIGHT - 1}
                rx={2}
                style={{ fill: colorOf(row.item.module) }}
              />
              <text x={4} y={14}>
                {fitted(row.name, size * width - 8)}
              </text>
            </g>
          ))
        }
      </Chart>
      <p class="faint">A double click or Enter zooms in.</p>
    </>
  );
}
