import { scaleLinear } from "d3-scale";
import { useMemo } from "preact/hooks";
import { colorNumber } from "../colors";
import type { Stretch, StretchFunction } from "../data";
import * as show from "../format";
import { BottomAxis, box, Chart, LeftAxis } from "../parts/chart";
import { Empty } from "../parts/notices";
import { placeOf, type Row } from "../parts/rows";
import { column, readingColumn, Table, trafficColumn } from "../parts/table";
import { useChoice, usePage } from "../state";

const HEIGHT = 280;
const HEADINGS: Partial<Record<string, string>> = {
  mflops: "MFLOP/s",
  mips: "MIPS",
  utilization_percent: "CPU, %",
};

type Part = Partial<Stretch> & { seconds: number; blocked?: number };

const colorOf = ({ kind }: Partial<Stretch>) => colorNumber(kind === "slow" ? 1 : 0);

// The caller that waited longest, if the function mostly waited.
const callerOf = (time: StretchFunction | undefined) =>
  time && time.blocked_seconds > time.cpu_seconds ? time.callers[0] : undefined;

function wordsOf(time: StretchFunction): string {
  const caller = callerOf(time);
  return caller ? `${time.name}, blocked in ${caller.name}` : time.name;
}

function functionRow(time: StretchFunction, kind: string | undefined): Row<Part> {
  const { name, cpu_seconds: cpu, blocked_seconds: blocked, callers } = time;
  const caller = callerOf(time);
  return {
    name,
    note: caller && `blocked in ${caller.name}`,
    item: { kind, seconds: cpu + blocked, cpu_seconds: cpu, blocked },
    children: callers.map((each) => ({
      ...placeOf(each),
      name: each.name,
      note: `calls ${name}`,
      item: { kind, seconds: each.blocked_seconds, blocked: each.blocked_seconds },
    })),
  };
}

function phaseRow(phase: Stretch, name: string): Row<Part> {
  const { functions, kind } = phase;
  const blocked = functions.reduce((sum, time) => sum + time.blocked_seconds, 0);
  return {
    ...placeOf(callerOf(functions[0]) ?? {}),
    name,
    note: functions.slice(0, 1).map(wordsOf).join(""),
    item: {
      ...phase,
      seconds: phase.end_seconds - phase.start_seconds,
      blocked: functions.length ? blocked : undefined,
    },
    children: functions.map((time) => functionRow(time, kind)),
  };
}

export function Phases() {
  const {
    report: { series, phases, phase_sums: sums, phase_basis: basis },
    labels,
  } = usePage();
  const names = Object.keys(series[0]?.metrics ?? {}).filter((name) =>
    series.some(({ metrics }) => metrics[name]?.value),
  );
  const [wanted, setName] = useChoice("phases.rate");
  const name = names.includes(wanted) ? wanted : (names[0] ?? "");
  const rows = useMemo(
    () => [
      ...sums.map((sum) => phaseRow(sum, `all ${sum.kind}`)),
      ...phases.map((phase) =>
        phaseRow(phase, `${phase.kind} from ${show.duration(phase.start_seconds)}`),
      ),
    ],
    [],
  );
  const rates = new Set([basis === "flops" ? "mflops" : "mips", "utilization_percent", name]);
  if (!series.length) {
    return (
      <Empty why="The run has no rates over time.">
        <code>fathom run</code> keeps them for any run that lasts more than a moment, and so does{" "}
        <code>fathom top --record</code>.
      </Empty>
    );
  }
  const valueOf = (stretch: Partial<Stretch>) => stretch.metrics?.[name]?.value;
  const most = Math.max(...series.map((stretch) => valueOf(stretch) ?? 0));
  const y = scaleLinear([0, most || 1], [HEIGHT - 26, 24]).nice();
  const title = (each: string) => show.titleWithUnit(each, labels[each]);
  const tools = (
    <select aria-label="Rate" value={name} onChange={(event) => setName(event.currentTarget.value)}>
      {names.map((each) => (
        <option value={each}>{title(each)}</option>
      ))}
    </select>
  );
  return (
    <>
      <Chart title={`${title(name)} over time`} height={HEIGHT} tools={tools}>
        {(width) => {
          const x = scaleLinear([0, series.at(-1)?.end_seconds ?? 1], [64, width - 20]);
          const over = ({ start_seconds: start, end_seconds: end }: Stretch, top: number) =>
            box(x(start), top, x(end) - x(start), y(0) - top);
          return (
            <>
              {phases.map((phase) => (
                <>
                  <path d={over(phase, 4)} style={{ fill: colorOf(phase) }} fill-opacity={0.14} />
                  {x(phase.end_seconds) - x(phase.start_seconds) > 36 && (
                    <text x={x(phase.start_seconds) + 4} y={18}>
                      {phase.kind}
                    </text>
                  )}
                </>
              ))}
              <LeftAxis scale={y} across={x} format={show.scaled} />
              <BottomAxis scale={x} across={y} format={show.duration} />
              {series.map((stretch) => (
                <path class="bars" d={over(stretch, y(valueOf(stretch) ?? 0))}>
                  <title>
                    {[show.scaled(valueOf(stretch)), ...stretch.functions.map(wordsOf)].join("\n")}
                  </title>
                </path>
              ))}
            </>
          );
        }}
      </Chart>
      <Table
        id="phases"
        title="Phases, with the time of their functions"
        remark={`speed is by ${labels[basis ?? ""]?.title ?? basis}`}
        rows={rows}
        colorOf={colorOf}
        columns={[
          column("Seconds", (part: Part) => part.seconds, show.seconds),
          column("On CPU", (part: Part) => part.cpu_seconds, show.seconds),
          column("Blocked", (part: Part) => part.blocked, show.seconds),
          column("Speed", (part: Part) => part.relative_speed, show.percent),
          ...[...rates].map((rate) =>
            readingColumn(HEADINGS[rate] ?? title(rate), (part: Part) => part.metrics?.[rate]),
          ),
          trafficColumn<Part>(),
        ]}
      />
    </>
  );
}
