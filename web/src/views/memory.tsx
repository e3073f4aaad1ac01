import { scaleLinear } from "d3-scale";
import { colorNumber } from "../colors";
import type { Channel, Traffic } from "../data";
import * as show from "../format";
import { BottomAxis, Chart, fitted } from "../parts/chart";
import { Empty, explain, type Key, Warnings } from "../parts/notices";
import { useChoice, usePage } from "../state";

const [LEFT, RIGHT, ROW] = [140, 92, 26];

const KEYS = ["read", "written", "both, where they are not told apart"].map(
  (title, number): Key => [title, colorNumber(number)],
);

function totalOf(flow: Channel): string {
  const parts =
    flow.read_bytes === null
      ? ""
      : ` (${show.bytes(flow.read_bytes)} read, ${show.bytes(flow.write_bytes)} written)`;
  const rate = show.marked(flow, show.byteRate(flow.total_bytes_per_second));
  return `${show.marked(flow, show.bytes(flow.total_bytes))}${parts} at ${rate}`;
}

function Channels({ channels, background, host }: Traffic) {
  const noise = background?.most_channel_bytes_per_second;
  const most = Math.max(1, noise ?? 0, ...channels.map((each) => each.total_bytes_per_second ?? 0));
  const y = scaleLinear([channels.length, 0], [ROW * channels.length, 0]);
  return (
    <Chart
      title={`Memory traffic of all of ${host}`}
      height={ROW * channels.length + 26}
      keys={KEYS}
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

export function Memory() {
  const { memory } = usePage().report;
  const counted = memory.filter(({ reason }) => !reason);
  const [host, setHost] = useChoice("memory.host");
  const traffic = counted.find((each) => each.host === host) ?? counted[0];
  if (!traffic) {
    return (
      <Empty why={`Memory traffic was not counted: ${explain(memory[0] ?? {}) || "no record"}.`}>
        <code>fathom run</code> counts it wherever <code>fathom mem</code> works. The roofline has
        the bytes that the cores loaded and stored.
      </Empty>
    );
  }
  const { background, sockets, total, verdict } = traffic;
  const warnings = [
    background?.busy &&
      "Other programs ran while the background was measured, so it may hide real traffic.",
    ...sockets.map(
      ({ socket, uneven }) =>
        uneven &&
        `The channels of socket ${socket} differ by more than the background. Look for a stride of a large power of two, or unequal memory modules.`,
    ),
  ];
  return (
    <>
      <Warnings warnings={warnings} />
      {counted.length > 1 && (
        <select
          aria-label="Host"
          value={traffic.host}
          onChange={(event) => setHost(event.currentTarget.value)}
        >
          {counted.map(({ host }) => (
            <option>{host}</option>
          ))}
        </select>
      )}
      <Channels {...traffic} />
      {sockets.length > 1 &&
        sockets.map((flow) => (
          <p>
            Socket {flow.socket}: {totalOf(flow)}.
          </p>
        ))}
      {total && <p>In all {totalOf(total)}.</p>}
      <p>
        {traffic.background ? (
          "The dashed line is the most that the background gives a channel."
        ) : (
          <>
            <code>fathom mem --background</code> would show what is noise.
          </>
        )}
      </p>
      {verdict && background && (
        <p>
          Against the background of {show.byteRate(background.least_bytes_per_second)} to{" "}
          {show.byteRate(background.most_bytes_per_second)}, this is <b>{verdict}</b>.
        </p>
      )}
      <p class="faint">{[traffic.controllers, ...traffic.notes].join(". ")}</p>
    </>
  );
}
