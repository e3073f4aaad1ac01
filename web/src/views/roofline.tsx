import { scaleLog } from "d3-scale";
import { useMemo } from "preact/hooks";
import { colorNumber } from "../colors";
import type { Roofline as Data, RooflinePoint } from "../data";
import * as show from "../format";
import { BottomAxis, Chart, LeftAxis, type Scale, textWidth } from "../parts/chart";
import { Empty, explain, type Key, Warnings } from "../parts/notices";
import { Remarks, usePassages, warningsOf } from "../parts/passages";
import { placeOf, type Row, rowKey, selectedAmong } from "../parts/rows";
import { type Column, column, Table } from "../parts/table";
import { choose, selecting, useChoice, usePage } from "../state";
import { type Box, Names, overlap } from "./roofline_names";

const [LEFT, HEIGHT] = [92, 400];
const SLIDE = 20;
const KINDS = ["function", "region", "run", "loop"];
const LEVELS = ["L1", "L2", "L3", "memory"];
// Code that hardly touches a level would stretch the axis over many decades.
const MOST_LEVEL_INTENSITY = 1000;

interface Dot {
  row: Row<RooflinePoint>;
  x: number;
  y: number;
}

function intensityColumn(name: string, title: string): Column<RooflinePoint> {
  const trafficOf = (point: RooflinePoint) => point.levels.find(({ level }) => level === name);
  return {
    title,
    value: (point) => trafficOf(point)?.flops_per_byte ?? null,
    text: (point) => {
      const traffic = trafficOf(point);
      return traffic?.flops_per_byte
        ? show.marked(traffic, show.plain(traffic.flops_per_byte))
        : "–";
    },
  };
}

const COLUMNS: Column<RooflinePoint>[] = [
  column("Seconds", (point) => point.seconds, show.seconds),
  intensityColumn("L1", "FLOP/B"),
  intensityColumn("L2", "of L2"),
  intensityColumn("L3", "of L3"),
  intensityColumn("memory", "of DRAM"),
  {
    title: "Rate",
    value: (point) => point.flops_per_second,
    text: (point) =>
      point.flops_per_second === null
        ? "–"
        : show.marked(point, show.flopRate(point.flops_per_second)),
  },
  column("% of peak", (point) => point.percent_of_peak),
  {
    title: "Bound by",
    value: (point) => point.bound?.charCodeAt(0),
    text: (point) => point.level ?? point.bound ?? "–",
  },
  column("% of roof", (point) => point.percent_of_roof),
  column("Could gain ×", (point) => point.most_speedup),
];

function decades(values: number[], range: [number, number]) {
  const low = Math.floor(Math.log10(Math.min(...values) / 1.5));
  const high = Math.ceil(Math.log10(Math.max(...values) * 1.5));
  const room = Math.abs(range[1] - range[0]) / (high - low);
  const steps = room > 170 ? [1, 2, 5] : [1];
  const ticks = [...Array(high - low).keys()].flatMap((i) =>
    steps.map((step) => step * 10 ** (low + i)),
  );
  return { scale: scaleLog([10 ** low, 10 ** high], range), ticks: [...ticks, 10 ** high] };
}

// The first point's precision has a roof for each width. Another that is in use has its highest.
function roofsOf({ roofs, points }: Data) {
  const precisions = new Set(points.map(({ precision }) => (precision === "sp" ? "sp" : "dp")));
  const flat = [...precisions].flatMap((precision, number) => {
    const byWidth = new Map<number, number>();
    for (const roof of roofs?.flops_per_second.filter((each) => each.precision === precision) ?? [])
      byWidth.set(
        roof.vector_bits,
        Math.max(roof.per_busy_core, byWidth.get(roof.vector_bits) ?? 0),
      );
    return [...byWidth]
      .map(([bits, rate]) => ({
        title: `${bits > 64 ? `${bits}-bit` : "scalar"} ${precision}`,
        rate,
      }))
      .sort((a, b) => b.rate - a.rate)
      .slice(0, number ? 1 : undefined);
  });
  const sloped =
    roofs?.bytes_per_second.map((roof) => ({ title: roof.level, rate: roof.per_busy_core })) ?? [];
  return { flat, sloped, peak: Math.max(0, ...flat.map(({ rate }) => rate)) };
}

type Ends = [x1: number, y1: number, x2: number, y2: number];

// A roof whose text begins `from` pixels along it. `boxes` cover that text.
function roofLine(text: string, [x1, y1, x2, y2]: Ends, from: number) {
  const angle = Math.atan2(y2 - y1, x2 - x1);
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const boxes: Box[] = [];
  for (let along = from; along < from + textWidth(text) + 7; along += 7)
    boxes.push({
      x: x1 + along * cos + 8 * sin,
      y: y1 + along * sin - 8 * cos,
      width: 11,
      height: 11,
    });
  const transform = `translate(${x1} ${y1}) rotate(${(angle * 180) / Math.PI}) translate(${from})`;
  return { text, ends: { x1, y1, x2, y2 }, transform, boxes };
}

// Roofs may lie close together, so each text slides along its roof until it is clear of the others.
// One that finds no room has no boxes, and shows only when the roof is pointed at.
function linesOf(roofs: ReturnType<typeof roofsOf>, x: Scale, y: Scale) {
  const [least = 1, most = 1] = x.domain();
  const [floor = 1] = y.domain();
  const fastest = Math.max(...roofs.sloped.map(({ rate }) => rate));
  const lines: ReturnType<typeof roofLine>[] = [];
  const add = (text: string, ends: Ends, from: number, step: number) => {
    const taken = lines.flatMap(({ boxes }) => boxes);
    const room = Math.hypot(ends[2] - ends[0], ends[3] - ends[1]) - textWidth(text);
    const free = [...Array(Math.max(1, Math.floor(room / SLIDE))).keys()]
      .map((i) => roofLine(text, ends, from + i * step))
      .find(({ boxes }) => !boxes.some((a) => taken.some((b) => overlap(a, b))));
    lines.push(free ?? { ...roofLine(text, ends, from), boxes: [] });
  };
  for (const { title, rate } of roofs.flat) {
    const text = `${title} ${show.flopRate(rate)}`;
    const start = x(Math.max(least, rate / fastest));
    add(text, [start, y(rate), x(most), y(rate)], x(most) - start - textWidth(text), -SLIDE);
  }
  for (const { title, rate } of roofs.sloped) {
    const start = Math.max(least, floor / rate);
    const ends: Ends = [x(start), y(start * rate), x(roofs.peak / rate), y(roofs.peak)];
    add(`${title} ${show.byteRate(rate)}`, ends, 12, SLIDE);
  }
  return lines;
}

const levelColor = (level: string) => colorNumber(KINDS.length + LEVELS.indexOf(level));

export function Roofline() {
  const {
    report: { roofline },
    choices,
  } = usePage();
  const rows = useMemo(
    () =>
      roofline.points.map((item): Row<RooflinePoint> => ({
        ...placeOf(item),
        name: item.name,
        item,
      })),
    [],
  );
  const [wanted, setLevel] = useChoice("roofline.level");
  const passages = usePassages("roofline");
  const levelsOf = (point: RooflinePoint) =>
    point.levels.flatMap(({ level, flops_per_byte: x }) =>
      x && x <= MOST_LEVEL_INTENSITY ? [{ level, x }] : [],
    );
  const known = LEVELS.filter((name) =>
    roofline.points.some(
      (point) => point.flops_per_second && levelsOf(point).some(({ level }) => level === name),
    ),
  );
  const level = known.find((name) => name === wanted);
  const dots = rows.flatMap((row): Dot[] => {
    const { flops_per_second: y, flops_per_byte: usual } = row.item;
    const x = level ? levelsOf(row.item).find((each) => each.level === level)?.x : usual;
    return x && y ? [{ row, x, y }] : [];
  });
  const [selected] = selectedAmong(choices, "roofline", rows);
  const chosen = selected
    ? dots.find(({ row }) => row === selected)
    : (dots.find(({ row }) => row.item.kind !== "run") ?? dots[0]);
  if (!dots.length) {
    return (
      <Empty why={`Nothing can be placed: ${explain(roofline) || "the run has no FLOPs"}.`}>
        A roofline needs a run with FLOPs, counted by <code>fathom run --counters=exact</code>.
      </Empty>
    );
  }
  const roofs = roofsOf(roofline);
  const levels = chosen ? levelsOf(chosen.row.item) : [];
  const intensities = [...dots, ...levels]
    .map(({ x }) => x)
    .concat(roofs.sloped.map(({ rate }) => roofs.peak / rate).filter(Boolean));
  const y = decades(
    [...dots.map((dot) => dot.y), ...roofs.flat.map(({ rate }) => rate)],
    [HEIGHT - 42, 10],
  );
  const uses = (bytes: string) => dots.some(({ row }) => row.item.bytes_of === bytes);
  const axis = level
    ? `FLOPs per byte from ${level}`
    : uses("core")
      ? `FLOPs per byte of loads and stores (${uses("dram") ? "or" : "not"} of DRAM)`
      : "FLOPs per byte of DRAM";
  const keys = [
    ...KINDS.filter((kind) => dots.some(({ row }) => row.item.kind === kind)).map((kind): Key => [
      kind,
      colorNumber(KINDS.indexOf(kind)),
    ]),
    ...levels.map((each): Key => [`the ringed one by ${each.level}`, levelColor(each.level)]),
  ];
  const tools = known.length > 1 && (
    <select
      aria-label="Bytes of"
      value={level ?? ""}
      onChange={(event) => setLevel(event.currentTarget.value)}
    >
      <option value="">The usual bytes</option>
      {known.map((name) => (
        <option value={name}>Bytes from {name}</option>
      ))}
    </select>
  );
  return (
    <>
      <Warnings
        warnings={[
          roofline.reason && `There are no roofs: ${explain(roofline)}.`,
          ...warningsOf(passages),
        ]}
      />
      <Chart title="Roofline of one busy core" height={HEIGHT} tools={tools} keys={keys}>
        {(width) => {
          const x = decades(intensities, [LEFT, width - 16]);
          const lines = linesOf(roofs, x.scale, y.scale);
          const across = levels.map((each) => x.scale(each.x));
          return (
            <>
              <LeftAxis {...y} across={x.scale} format={show.flopRate} />
              <BottomAxis {...x} across={y.scale} format={show.plain} title={axis} />
              <g class="roofs">
                {lines.map(({ ends, text, boxes }) => (
                  <line {...ends}>{!boxes.length && <title>{text}</title>}</line>
                ))}
                {lines
                  .filter(({ boxes }) => boxes.length)
                  .map(({ text, transform }) => (
                    <text transform={transform} y={-4}>
                      {text}
                    </text>
                  ))}
              </g>
              {chosen && levels.length > 0 && (
                <path
                  class="ideal"
                  d={`M${Math.min(...across)} ${y.scale(chosen.y)}H${Math.max(...across)}`}
                />
              )}
              <Names
                dots={[...new Set([chosen ?? [], dots].flat())].map((dot) => ({
                  x: x.scale(dot.x),
                  y: y.scale(dot.y),
                  name: dot.row.name,
                  number: rows.indexOf(dot.row) + 1,
                }))}
                frame={{
                  x: (LEFT + width) / 2,
                  y: (HEIGHT - 42) / 2,
                  width: width - LEFT,
                  height: HEIGHT - 42,
                }}
                obstacles={[
                  ...lines.flatMap(({ boxes }) => boxes),
                  ...across.map((x) => ({ x, y: y.scale(chosen?.y ?? 1), width: 12, height: 12 })),
                ]}
              />
              {[...dots.filter((dot) => dot !== chosen), ...(chosen ? [chosen] : [])].map((dot) => (
                <circle
                  class={dot === chosen ? "point chosen" : "point"}
                  r={dot === chosen ? 8 : 6}
                  cx={x.scale(dot.x)}
                  cy={y.scale(dot.y)}
                  style={{ fill: colorNumber(KINDS.indexOf(dot.row.item.kind)) }}
                  onClick={() =>
                    choose(selecting(dot.row, rowKey("roofline", rows.indexOf(dot.row))))
                  }
                >
                  <title>{dot.row.name}</title>
                </circle>
              ))}
              {chosen &&
                levels.map((each) => (
                  <path
                    data-level={each.level}
                    d={`M${x.scale(each.x)} ${y.scale(chosen.y) - 6}l6 6l-6 6l-6 -6z`}
                    style={{ fill: levelColor(each.level) }}
                  >
                    <title>{`${each.level}: ${show.plain(each.x)} FLOP/B`}</title>
                  </path>
                ))}
            </>
          );
        }}
      </Chart>
      <Table
        id="roofline"
        title="Points"
        rows={rows}
        columns={[
          column("Dot", (point: RooflinePoint) => roofline.points.indexOf(point) + 1),
          ...COLUMNS,
        ]}
        shownRow={selected ?? chosen?.row}
        colorOf={({ kind }) => colorNumber(KINDS.indexOf(kind))}
      />
      <Remarks of={passages} />
    </>
  );
}
