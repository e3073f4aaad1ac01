import { scaleLog } from "d3-scale";
import { line } from "d3-shape";
import { useMemo } from "preact/hooks";
import type { ScaledRun, Scaling as Data, ScalingRow } from "../data";
import * as show from "../format";
import { BottomAxis, Chart, LeftAxis } from "../parts/chart";
import { Empty, Warnings } from "../parts/notices";
import { column, Table } from "../parts/table";
import { usePage } from "../state";
import { groupsOf } from "./compare";

const HEIGHT = 300;

const RUN_COLUMNS = [
  column("Workers", (run: ScaledRun) => run.workers),
  column("Ranks", (run: ScaledRun) => run.ranks),
  column("Seconds", (run: ScaledRun) => run.seconds, show.seconds),
  column("Speed-up", (run: ScaledRun) => run.speedup),
  column("Efficiency", (run: ScaledRun) => run.efficiency, show.percent),
  column("Load balance", (run: ScaledRun) => run.load_balance, show.percent),
  column("Communication", (run: ScaledRun) => run.communication_efficiency, show.percent),
];

function Speedup({ runs }: Data) {
  const workers = runs.map((run) => run.workers);
  const ideal = workers.map((count) => count / (workers[0] ?? 1));
  const all = [...ideal, ...runs.map((run) => run.speedup)];
  const y = scaleLog([Math.min(...all), Math.max(...all)], [HEIGHT - 70, 20]);
  const frame = y.copy().range([HEIGHT - 42, 10]);
  const slowest = Math.min(...all);
  return (
    <Chart title="Speed-up, with the efficiency of each run" height={HEIGHT}>
      {(width) => {
        const x = scaleLog([Math.min(...workers) / 1.2, Math.max(...workers) * 1.2], [56, width]);
        const through = (values: number[]) =>
          line()(values.map((value, i) => [x(workers[i] ?? 1), y(value)])) ?? "";
        return (
          <>
            <LeftAxis
              scale={y}
              across={x}
              ticks={y(slowest) > y(1) + 16 ? [slowest, ...ideal] : ideal}
              format={(tick) => `${show.plain(tick)}×`}
            />
            <BottomAxis
              scale={x}
              across={frame}
              ticks={workers}
              format={String}
              title="ranks and threads; dashed is the ideal"
            />
            <path class="ideal" d={through(ideal)} />
            <path class="curve" d={through(runs.map((run) => run.speedup))} />
            {runs.map((run) => (
              <g transform={`translate(${x(run.workers)} ${y(run.speedup)})`}>
                <title>
                  {show.duration(run.seconds)}, {show.plain(run.speedup)}×
                </title>
                <circle class="bars" r={5} />
                <text y={20} text-anchor="middle">
                  {show.percent(run.efficiency)}
                </text>
              </g>
            ))}
          </>
        );
      }}
    </Chart>
  );
}

export function Scaling() {
  const { scaling, scaling_reason: reason } = usePage();
  const groups = useMemo(() => (scaling ? groupsOf(scaling) : []), []);
  const runs = useMemo(() => scaling?.runs.map((item) => ({ name: item.profile, item })) ?? [], []);
  if (!scaling) {
    return (
      <Empty why={reason ? `These runs show no scaling: ${reason}.` : "This page has one run."}>
        <code>fathom view FILE FILE...</code> takes runs with different numbers of ranks or threads.
      </Empty>
    );
  }
  const columns = [
    ...scaling.runs.map(({ workers }, i) =>
      column(`On ${workers}`, (row: ScalingRow) => row.seconds[i], show.seconds),
    ),
    column("Lost", (row: ScalingRow) => row.lost_seconds, show.seconds),
    column("Stops at", (row: ScalingRow) => row.stops_at),
  ];
  return (
    <>
      <Warnings {...scaling} />
      <Speedup {...scaling} />
      <Table
        id="runs"
        title={scaling.weak ? "Weak scaling" : "Strong scaling"}
        rows={runs}
        columns={RUN_COLUMNS}
        passive
      />
      {groups.map(([title, rows]) => (
        <Table
          id={`scaling-${title.toLowerCase()}`}
          title={`${title}, in seconds`}
          rows={rows}
          columns={columns}
        />
      ))}
    </>
  );
}
