import { scaleLinear } from "d3-scale";
import { useMemo } from "preact/hooks";
import { colorNumber } from "../colors";
import type { Channel, Passage, Traffic } from "../data";
import * as show from "../format";
import { BottomAxis, Chart, fitted } from "../parts/chart";
import { Empty, explain, type Key, Warnings } from "../parts/notices";
import { Passages, Remarks, usePassages, warningsOf } from "../parts/passages";
import type { Row } from "../parts/rows";
import { type Column, Table } from "../parts/table";
import { useChoice, usePage } from "../state";

const [LEFT, RIGHT, ROW] = [140, 92, 26];

const KEYS = ["read", "written", "both, where they are not told apart"].map(
  (title, number): Key => [title, colorNumber(number)],
);

const flowColumn = (
  title: string,
  key: `${"read" | "write" | "total"}_bytes${"" | "_per_second"}`,
): Column<Channel> => ({
  title,
  value: (flow) => flow[key],
  text: (flow) =>
    flow[key] === null
      ? "–"
      : show.marked(flow, (key.endsWith("second") ? show.byteRate : show.bytes)(flow[key])),
});

const COLUMNS = [
  flowColumn("Read", "read_bytes"),
  flowColumn("Read rate", "read_bytes_per_second"),
  flowColumn("Written", "write_bytes"),
  flowColumn("Write rate", "write_bytes_per_second"),
  flowColumn("Both", "total_bytes"),
  flowColumn("Rate", "total_bytes_per_second"),
];

function rowsOf({ channels, sockets, total }: Traffic): Row<Channel>[] {
  const row = (name: string, item: Channel) => ({
    name,
    note: item.reason
      ? "n/a"
      : item.empty
        ? "empty"
        : item.uneven
          ? "uneven"
          : (item.memory ?? undefined),
    item,
  });
  return [
    ...(total && sockets.length > 1 ? [row("all sockets", total)] : []),
    ...sockets.flatMap((socket) => [
      row(`all of socket ${socket.socket}`, socket),
      ...channels
        .filter((each) => each.socket === socket.socket)
        .map((each) => row(`   channel ${each.channel}`, each)),
    ]),
  ];
}

function Channels({ channels, background, host }: Traffic) {
  const noise = background?.most_channel_bytes_per_second;
  const most = Math.max(1, noise ?? 0, ...channels.map((each) => each.total_bytes_per_second ?? 0));
  const y = scaleLinear([channels.length, 0], [ROW * channels.length, 0]);
  return (
    <Chart
      title={`Memory traffic of all of ${host}`}
      height={ROW * channels.length + 26}
      keys={KEYS.filter((_, number) =>
        channels.some(
          (each) => each.total_bytes !== null && (each.read_bytes === null) === (number === 2),
        ),
      )}
    >
      {(width) => {
        const x = scaleLinear([0, most], [LEFT, width - RIGHT]);
        const bar = (row: number, from: number, to: number, color: number) => (
          <rect
            x={x(from)}
            y={y(row) + 4}
            width={x(to) - x(from)}
            height={ROW - 8}
            style={{ fill: colorNumber(color) }}
          />
        );
        return (
          <>
            <BottomAxis scale={x} across={y} format={show.byteRate} />
            {channels.map(({ socket, channel, reason, ...rates }, row) => {
              const total = rates.total_bytes_per_second;
              const read = rates.read_bytes_per_second;
              return (
                <g data-channel={`${socket}.${channel}`}>
                  <text x={0} y={y(row) + 17}>
                    socket {socket}, channel {channel}
                  </text>
                  {total !== null && bar(row, 0, read ?? total, read === null ? 2 : 0)}
                  {total !== null && read !== null && bar(row, read, total, 1)}
                  <text x={x(total ?? 0) + 6} y={y(row) + 17}>
                    {total === null
                      ? fitted(`n/a: ${reason ?? ""}`, width - LEFT)
                      : show.marked(rates, show.byteRate(total))}
                  </text>
                </g>
              );
            })}
            {noise !== undefined && (
              <line class="ideal" x1={x(noise)} x2={x(noise)} y1={0} y2={y(channels.length)} />
            )}
          </>
        );
      }}
    </Chart>
  );
}

function Machine({ traffic, passages }: { traffic: Traffic; passages: Passage[] }) {
  const rows = useMemo(() => rowsOf(traffic), [traffic]);
  return (
    <>
      <Warnings warnings={warningsOf(passages)} />
      <Channels {...traffic} />
      {traffic.background && (
        <p class="faint">The dashed line is the most that the background gives a channel.</p>
      )}
      <Remarks of={passages} />
      <Table
        id="channels"
        title="Sockets and channels"
        remark={traffic.controllers}
        rows={rows}
        columns={COLUMNS}
        passive
      />
    </>
  );
}

export function Memory() {
  const { memory } = usePage().report;
  const counted = memory.filter(({ reason }) => !reason);
  const [host, setHost] = useChoice("memory.host");
  const traffic = counted.find((each) => each.host === host) ?? counted[0];
  const passages = usePassages("memory");
  const isOfMachine = ({ title }: Passage) => title.includes("whole machine");
  const simulated = passages.filter((each) => !isOfMachine(each));
  const ofHost = passages.filter(
    (each) =>
      isOfMachine(each) && (memory.length === 1 || each.title.endsWith(` ${traffic?.host}`)),
  );
  return (
    <>
      {counted.length > 1 && (
        <select
          aria-label="Host"
          value={traffic?.host}
          onChange={(event) => setHost(event.currentTarget.value)}
        >
          {counted.map(({ host }) => (
            <option>{host}</option>
          ))}
        </select>
      )}
      {traffic && <Machine traffic={traffic} passages={ofHost} />}
      <Passages of={simulated} />
      {!traffic && (
        <Empty
          why={`The machine's traffic was not counted: ${explain(memory[0] ?? {}) || "no record"}.`}
        >
          <code>fathom run</code> counts it wherever <code>fathom mem</code> works. The roofline has
          the bytes that the cores loaded and stored.
        </Empty>
      )}
    </>
  );
}
