import { scaleLinear } from "d3-scale";
import { useMemo } from "preact/hooks";
import { colorNumber } from "../colors";
import type { Stretch } from "../data";
import * as show from "../format";
import { BottomAxis, box, Chart, LeftAxis } from "../parts/chart";
import { Empty } from "../parts/notices";
import type { Row } from "../parts/rows";
import { column, readingColumn, Table } from "../parts/table";
import { useChoice, usePage } from "../state";

const HEIGHT = 280;

type Part = Partial<Stretch> & { seconds: number; blocked?: number };

const colorOf = ({ kind }: Partial<Stretch>) => colorNumber(kind === "slow" ? 1 : 0);

function rowOf(phase: Stretch): Row<Part> {
  const { start_seconds: start, end_seconds: end } = phase;
  return {
    name: `${phase.kind ?? ""} from ${show.duration(start)}: ${phase.functions[0]?.name ?? "idle"}`,
    item: { ...phase, seconds: end - start },
    children: phase.functions.map(({ name, cpu_seconds: cpu, blocked_seconds: blocked }) => ({
      name,
      item: { kind: phase.kind, seconds: cpu + blocked, blocked },
    })),
  };
}

export function Phases() {
  const {
    report: { series, phases },
    labels,
  } = usePage();
  const names = Object.keys(series[0]?.metrics ?? {}).filter((name) =>
    series.some(({ metrics }) => metrics[name]?.value),
  );
  const [wanted, setName] = useChoice("phases.rate");
  const name = names.includes(wanted) ? wanted : (names[0] ?? "");
  const rows = useMemo(() => phases.map(rowOf), []);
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
                    {[
                      show.scaled(valueOf(stretch)),
                      ...stretch.functions.map((each) => each.name),
                    ].join("\n")}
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
        rows={rows}
        colorOf={colorOf}
        columns={[
          column("Seconds", (part: Part) => part.seconds, show.seconds),
          column("Blocked", (part: Part) => part.blocked, show.seconds),
          column("Of the fastest", (part: Part) => part.relative_speed, show.percent),
          readingColumn(title(name), (part: Part) => part.metrics?.[name]),
        ]}
      />
    </>
  );
}
