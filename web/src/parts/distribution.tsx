// The time of each rank or thread in one row, as bars.
import { scaleLinear } from "d3-scale";
import { useMemo, useState } from "preact/hooks";
import type { Maybe, RankList, Site, Timed } from "../data";
import * as show from "../format";
import { usePage } from "../state";
import { BottomAxis, box, Chart, LeftAxis, pointerIn } from "./chart";
import { Empty } from "./notices";
import { column, Table } from "./table";

interface Props {
  of: string;
  seconds: Maybe[];
  late?: number[];
  nameOf?: (number: number) => string;
}

const [LEFT, RIGHT, HEIGHT] = [64, 12, 260];

export function Distribution({ of, seconds, late = [], nameOf = String }: Props) {
  const [pointed, setPointed] = useState(-1);
  const most = seconds.reduce<number>((a, b) => Math.max(a, b ?? 0), 0);
  const y = scaleLinear([0, most || 1], [HEIGHT - 40, 18]).nice();
  const across = (width: number) =>
    scaleLinear([-0.5, seconds.length - 0.5], [LEFT, width - RIGHT]);
  const onPointerMove = (event: PointerEvent) => {
    const x = across((event.currentTarget as Element).clientWidth);
    setPointed(Math.round(x.invert(pointerIn(event)[0])));
  };
  const readout = seconds[pointed] !== undefined && (
    <span class="faint">
      {of} {nameOf(pointed)}: {show.duration(seconds[pointed])}
    </span>
  );
  return (
    <Chart
      title={`Time by ${of}`}
      height={HEIGHT}
      tools={readout}
      events={{ onPointerMove, onPointerDown: onPointerMove }}
    >
      {(width) => {
        const x = across(width);
        const size = Math.max(1, Math.min(60, 0.8 * (x(1) - x(0))));
        const bars = (numbers: number[]) =>
          numbers
            .map((number) => {
              const top = y(seconds[number] ?? 0);
              return box(x(number) - size / 2, top, size, y(0) - top);
            })
            .join("");
        const ticks = x.ticks(Math.min(seconds.length, width / 70)).filter(Number.isInteger);
        return (
          <>
            <LeftAxis scale={y} across={x} format={show.duration} />
            <BottomAxis scale={x} across={y} format={nameOf} ticks={ticks} title={of} />
            <path class="bars" d={bars([...seconds.keys()])} data-count={seconds.length} />
            <path class="late" d={bars(late)} />
            {late.slice(0, 64).map((number) => (
              <text
                class="late"
                data-late={number}
                x={x(number)}
                y={y(seconds[number] ?? 0) - 4}
                text-anchor="middle"
              >
                ▼
              </text>
            ))}
          </>
        );
      }}
    </Chart>
  );
}

interface MembersProps extends Props {
  sites?: Site[]; // whose calls make up the row
}

// The bars, and their figures.
function Members({ of, seconds, sites = [], nameOf = String }: MembersProps) {
  const rows = useMemo(() => seconds.map((_, item) => ({ name: nameOf(item), item })), [seconds]);
  const over = (list: RankList, join: (a: number, b: number) => number) => (rank: number) => {
    const known = sites.flatMap((site) => site[list]?.[rank] ?? []);
    return known.length ? known.reduce((a, b) => join(a, b)) : null;
  };
  const add = (a: number, b: number) => a + b;
  const columns = [
    column("Seconds", (member: number) => seconds[member], show.seconds),
    column("Calls", over("calls_by_rank", add)),
    column("Bytes", over("bytes_by_rank", add), show.bytes),
    column("Shortest", over("min_seconds_by_rank", Math.min), show.duration),
    column("Longest", over("max_seconds_by_rank", Math.max), show.duration),
  ];
  return (
    <>
      <Distribution of={of} seconds={seconds} nameOf={nameOf} />
      <Table id={`by-${of}`} title={`Each ${of}`} rows={rows} columns={columns} passive />
    </>
  );
}

export function Spread({ row, sites }: { row: Timed | undefined; sites?: Site[] }) {
  const { workers } = usePage().report;
  if (workers.length < 2)
    return <Empty why="The run had one thread, so all the time is its own." />;
  if (!row) return <Empty why="Time in library code is spread under the function that calls it." />;
  const nameOf = (number: number) =>
    [workers[number]?.rank, workers[number]?.thread].filter((part) => part !== null).join(".");
  return (
    <>
      <p>
        Least {show.duration(row.least_seconds)}, mean {show.duration(row.mean_seconds)}, most{" "}
        {show.duration(row.most_seconds)}.
      </p>
      {!!row.seconds_by_rank?.length && (
        <Members of="rank" seconds={row.seconds_by_rank} sites={sites} />
      )}
      {row.seconds_by_thread && (
        <Members of="thread" seconds={row.seconds_by_thread} nameOf={nameOf} />
      )}
      {!row.seconds_by_rank && !row.seconds_by_thread && (
        <Empty why="This row is too small for so large a run's page to hold its spread.">
          <code>fathom report --by-rank</code> has it.
        </Empty>
      )}
    </>
  );
}
