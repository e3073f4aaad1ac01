// The hot loops, and for one of them where its time goes, its finding and its accesses.
import { useMemo } from "preact/hooks";
import { colorNumber, OTHER_COLOR } from "../colors";
import type { Account, AccountPart, Loop } from "../data";
import * as show from "../format";
import { Accesses } from "../parts/accesses";
import { Chart, LETTER_WIDTH } from "../parts/chart";
import { Findings } from "../parts/findings";
import { Empty, type Key, SourceLink } from "../parts/notices";
import { OrOtherTables, usePassages } from "../parts/passages";
import { placeOf, type Row } from "../parts/rows";
import { type Column, column, readingColumn, Table, useShownRow } from "../parts/table";
import { usePage } from "../state";

const PARTS: [AccountPart, title: string, color: string][] = [
  ["core", "core", colorNumber(0)],
  ["branch", "branches", colorNumber(6)],
  ["l2", "L2", colorNumber(5)],
  ["llc", "last cache", colorNumber(2)],
  ["memory", "memory", colorNumber(1)],
  ["tlb", "TLB", colorNumber(4)],
  ["other", "kernel or unexplained", OTHER_COLOR],
];
const BAR_HEIGHT = 24;

function piecesOf(account: Account) {
  const whole = PARTS.reduce((sum, [part]) => sum + account[`${part}_seconds`], 0);
  let end = 0;
  return PARTS.map(([part, title, color]) => {
    const seconds = account[`${part}_seconds`];
    const [start, share] = [end, seconds / whole];
    end += share;
    return { part, title, color, seconds, start, share };
  }).filter(({ share }) => share >= 0.001);
}

function SmallBar({ account }: Loop) {
  if (!account) return <>–</>;
  return (
    <span class="account">
      {piecesOf(account).map(({ title, color, share }) => (
        <span
          title={`${title} ~${show.percent(share)}`}
          style={{ flex: share, background: color }}
        />
      ))}
    </span>
  );
}

function Bar({ account }: { account: Account }) {
  const pieces = piecesOf(account);
  const keys = pieces.map(({ title, color, seconds, share }): Key => [
    `${title} ~${show.duration(seconds)} (${show.percent(share)})`,
    color,
  ]);
  return (
    <Chart title="Where its own time goes, by the models" height={BAR_HEIGHT + 16} keys={keys}>
      {(width) =>
        pieces.map(({ part, title, color, start, share }) => (
          <g data-part={part} transform={`translate(${start * width} 0)`}>
            <rect width={share * width} height={BAR_HEIGHT} style={{ fill: color }} />
            <text y={BAR_HEIGHT + 13}>{share * width > LETTER_WIDTH * title.length && title}</text>
          </g>
        ))
      }
    </Chart>
  );
}

const counted = (loop: Loop, count: number | null) =>
  count === null ? "–" : show.marked(loop, show.scaled(count));

function Shown({ loop }: { loop: Loop }) {
  const findings = usePage().report.findings.filter((finding) => finding.loop === loop.id);
  const { cycles_per_iteration: cycles, core_cycles_per_iteration: inCore } = loop;
  const facts = [
    loop.iterations !== null &&
      `${counted(loop, loop.iterations)} iterations in ${counted(loop, loop.entries)} entries`,
    cycles && `~${show.plain(cycles)} cycles an iteration`,
    inCore && `~${show.plain(inCore)} with its data in L1`,
  ];
  return (
    <section class="shown">
      <h2>
        The loop at {loop.file ? <SourceLink place={loop} /> : loop.address} in{" "}
        {show.brief(loop.function ?? "?")}
      </h2>
      <p class="faint">{facts.filter(Boolean).join(" · ")}</p>
      <Findings findings={findings} />
      {loop.verdict_message && <p>{loop.verdict_message}</p>}
      {loop.account ? (
        <Bar account={loop.account} />
      ) : (
        <p class="faint">
          Time is divided by cause only for the program's own loops that took 1% of it, with exact
          counts and a calibrated machine.
        </p>
      )}
      <Accesses
        id="loop-accesses"
        title="Its accesses"
        of={loop}
        nameOf={(row) => row.object ?? row.function ?? ""}
      />
    </section>
  );
}

export function Loops() {
  const { report, choices } = usePage();
  const rows = useMemo(
    () =>
      report.loops.map((item): Row<Loop> => ({
        ...placeOf(item),
        name: item.function ?? "",
        within: item.function,
        note: item.line
          ? `lines ${item.line} to ${item.last_line ?? item.line}`
          : `loop at ${item.address}`,
        item,
      })),
    [],
  );
  const shown = useShownRow("loops", rows);
  const passages = usePassages("loops");
  if (!shown) {
    return (
      <Empty why={`There are no loops: ${report.loops_reason ?? "none was found"}.`}>
        <code>fathom run --counters=exact</code> counts every loop that runs.
      </Empty>
    );
  }
  const shareOf = ({ self_seconds: own }: Loop) =>
    own === null || !report.cpu_seconds ? null : own / report.cpu_seconds;
  const columns: Column<Loop>[] = [
    {
      title: "Self",
      value: (loop) => loop.self_seconds,
      share: shareOf,
      text: (loop) =>
        choices.percent ? show.percent(shareOf(loop)) : show.seconds(loop.self_seconds),
    },
    column("Total", (loop) => loop.total_seconds, show.seconds),
    {
      title: "Iterations",
      value: (loop) => loop.iterations,
      text: (loop) => counted(loop, loop.iterations),
    },
    readingColumn("FLOPs", (loop) => loop.counts.flops),
    {
      title: "Time goes to",
      value: (loop) => loop.account?.memory_seconds,
      text: (loop) => <SmallBar {...loop} />,
    },
    {
      title: "Finding",
      value: (loop) =>
        report.findings.find((each) => each.loop === loop.id)?.seconds ?? (loop.verdict ? 0 : null),
      text: (loop) =>
        report.findings.find((each) => each.loop === loop.id)?.kind.replaceAll("_", " ") ?? (
          <span class="faint">{loop.verdict?.replaceAll("_", " ")}</span>
        ),
    },
  ];
  return (
    <OrOtherTables view="loops" title="Diagnosis" passages={passages}>
      <Table id="loops" title="Loops, in seconds" rows={rows} columns={columns} shownRow={shown} />
      <Shown loop={shown.item} />
    </OrOtherTables>
  );
}
