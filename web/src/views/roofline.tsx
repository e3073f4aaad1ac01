import { scaleLog } from "d3-scale";
import { useMemo } from "preact/hooks";
import { colorNumber } from "../colors";
import type { Roofline as Data, RooflinePoint } from "../data";
import * as show from "../format";
import { BottomAxis, Chart, fitted, LeftAxis, type Scale } from "../parts/chart";
import { Empty, explain, type Key, Legend } from "../parts/notices";
import { placeOf, type Row } from "../parts/rows";
import { type Column, column, Table } from "../parts/table";
import { choose, isSelected, selecting, usePage } from "../state";

const HEIGHT = 400;
const KINDS = ["function", "region", "run", "loop"];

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
  intensityColumn("L1", "FLOP/B of the core"),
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
  column("Could gain ×", (point) => point.most_speedup),
];

function decades(values: number[], range: [number, number]) {
  const scale = scaleLog([Math.min(...values) / 1.5, Math.max(...values) * 1.5], range).nice();
  const ticks = scale.ticks(100).filter((tick) => Math.abs(Math.log10(tick) % 1) < 1e-9);
  return { scale, ticks };
}

function roofsOf({ roofs, points }: Data) {
  const precision = points[0]?.precision === "sp" ? "sp" : "dp";
  const byWidth = new Map<number, number>();
  for (const roof of roofs?.flops_per_second.filter((each) => each.precision === precision) ?? [])
    byWidth.set(roof.vector_bits, Math.max(roof.per_busy_core, byWidth.get(roof.vector_bits) ?? 0));
  const flat = [...byWidth].map(([bits, rate]) => ({
    title: `${bits > 64 ? `${bits}-bit` : "scalar"} ${precision}`,
    rate,
  }));
  const sloped =
    roofs?.bytes_per_second.map((roof) => ({ title: roof.level, rate: roof.per_busy_core })) ?? [];
  return { flat, sloped, peak: Math.max(0, ...byWidth.values()) };
}

function Roofs({ roofs, x, y }: { roofs: ReturnType<typeof roofsOf>; x: Scale; y: Scale }) {
  const [least = 1, most = 1] = x.domain();
  const [floor = 1] = y.domain();
  const fastest = Math.max(...roofs.sloped.map(({ rate }) => rate));
  return (
    <g class="roofs">
      {roofs.flat.map(({ title, rate }) => (
        <>
          <line x1={x(Math.max(least, rate / fastest))} x2={x(most)} y1={y(rate)} y2={y(rate)} />
          <text x={x(most)} y={y(rate) - 4} text-anchor="end">
            {title} {show.flopRate(rate)}
          </text>
        </>
      ))}
      {roofs.sloped.map(({ title, rate }, number) => {
        const start = Math.max(least, floor / rate),
          end = roofs.peak / rate;
        const [x1, y1, x2, y2] = [x(start), y(start * rate), x(end), y(roofs.peak)];
        const angle = (Math.atan2(y2 - y1, x2 - x1) * 180) / Math.PI;
        return (
          <>
            <line x1={x1} y1={y1} x2={x2} y2={y2} />
            <text
              transform={`translate(${x1} ${y1}) rotate(${angle})`}
              x={12 + 95 * (number % 2)}
              y={-4}
            >
              {title} {show.byteRate(rate)}
            </text>
          </>
        );
      })}
    </g>
  );
}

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
  const placed = roofline.points.flatMap((point) =>
    point.flops_per_byte && point.flops_per_second
      ? [{ ...point, x: point.flops_per_byte, y: point.flops_per_second }]
      : [],
  );
  if (!placed.length) {
    return (
      <Empty why={`Nothing can be placed: ${explain(roofline) || "the run has no FLOPs"}.`}>
        It takes <code>fathom peak</code>, and then <code>fathom run --counters=exact</code>.
      </Empty>
    );
  }
  const roofs = roofsOf(roofline);
  const ridges = roofs.sloped.map(({ rate }) => roofs.peak / rate);
  const y = decades(
    [...placed.map((point) => point.y), ...roofs.flat.map(({ rate }) => rate)],
    [HEIGHT - 42, 10],
  );
  const ofCore = placed.some((point) => point.bytes_of === "core");
  const ofDram = placed.some((point) => point.bytes_of === "dram");
  const simulated = placed.some(({ levels }) =>
    levels.some(({ source }) => source === "simulated"),
  );
  const chosen =
    placed.find((point) => isSelected(choices, point)) ??
    placed.find(({ kind }) => kind !== "run") ??
    placed[0];
  return (
    <>
      {roofline.reason && (
        <ul class="notes">
          <li>There are no roofs: {explain(roofline)}.</li>
        </ul>
      )}
      <Chart title="Roofline of one busy core" height={HEIGHT}>
        {(width) => {
          const x = decades([...placed.map((point) => point.x), ...ridges], [92, width - 16]);
          return (
            <>
              <LeftAxis {...y} across={x.scale} format={show.flopRate} />
              <BottomAxis
                {...x}
                across={y.scale}
                format={show.plain}
                title={
                  ofCore
                    ? `FLOPs per byte of loads and stores (${ofDram ? "or" : "not"} of DRAM)`
                    : "FLOPs per byte of DRAM"
                }
              />
              <Roofs roofs={roofs} x={x.scale} y={y.scale} />
              {placed.map((point) => (
                <circle
                  class={point === chosen ? "point chosen" : "point"}
                  r={6}
                  cx={x.scale(point.x)}
                  cy={y.scale(point.y)}
                  style={{ fill: colorNumber(KINDS.indexOf(point.kind)) }}
                  onClick={() => choose(selecting(point))}
                >
                  <title>{point.name}</title>
                </circle>
              ))}
              {chosen && (
                <text
                  x={x.scale(chosen.x)}
                  y={y.scale(chosen.y) + 22}
                  text-anchor="middle"
                  font-weight="bold"
                >
                  {fitted(chosen.name, 200)}
                </text>
              )}
            </>
          );
        }}
      </Chart>
      <Legend
        keys={KINDS.map((kind, number): Key => [kind, colorNumber(number)]).filter(([kind]) =>
          roofline.points.some((point) => point.kind === kind),
        )}
      />
      {simulated && <p class="faint">~ The traffic beyond L1 is simulated.</p>}
      <Table
        title="Points"
        rows={rows}
        columns={COLUMNS}
        colorOf={({ kind }) => colorNumber(KINDS.indexOf(kind))}
      />
    </>
  );
}
