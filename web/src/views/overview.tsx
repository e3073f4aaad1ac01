import { COLOR_COUNT, colorNumber, colorOfClass } from "../colors";
import type { Activity, Finding, Maybe, Page, Reading } from "../data";
import * as show from "../format";
import { explain, NoSamples, SourceLink } from "../parts/notices";
import { Pie, type Slice } from "../parts/pie";
import { ReadingList } from "../parts/readings";
import { linkTo, selecting, usePage } from "../state";

const HEADLINES = [
  "parallel_efficiency",
  "load_balance",
  "communication_efficiency",
  "mflops",
  "vector_op_percent",
  "avg_vector_length",
  "ipc",
  "instructions",
  "flops",
];

function Card({ title, unit, figure }: { title: string; unit?: string | null; figure?: Reading }) {
  return (
    <div class="card" title={explain(figure ?? {})}>
      <div class="faint">{title}</div>
      <div>
        <b>{show.reading(figure)}</b> {figure?.value !== null && unit}
      </div>
      <div class="faint">{figure?.source ?? "not measured"}</div>
    </div>
  );
}

function evidenceOf({ kind, file, line }: Finding, { report, timeline }: Page): string {
  if (timeline && /^(late_|wait_|lock_)/.test(kind)) return "timeline";
  if (kind === "all_to_all" && report.matrix) return "matrix";
  if (line && report.uneven_lines.some((row) => row.file === file && row.line === line))
    return "balance";
  if (kind.endsWith("_bound")) return "roofline";
  return file && line ? "source" : "profile";
}

function Cause({ file, line, cause_file, cause_line }: Finding) {
  if (!cause_file || (cause_file === file && cause_line === line)) return null;
  return (
    <>
      , caused at <SourceLink place={{ file: cause_file, line: cause_line }} />
    </>
  );
}

function Findings() {
  const page = usePage();
  if (!page.report.findings.length) return <p class="faint">Nothing stands out in this run.</p>;
  return (
    <ol class="findings">
      {page.report.findings.map((finding) => (
        <li>
          <b class="number">{show.duration(finding.seconds)}</b>
          <div>
            <a
              href={linkTo({
                ...selecting({ ...finding, name: finding.function }),
                view: evidenceOf(finding, page),
              })}
            >
              {finding.message}
            </a>
            <p class="faint">
              {finding.advice} <SourceLink place={finding} />
              <Cause {...finding} />
            </p>
          </div>
        </li>
      ))}
    </ol>
  );
}

// That of its class in the other pie, paler for each earlier one of the same colour.
function colorOfActivity(activities: Activity[], number: number): string {
  const colors = activities.slice(0, number + 1).map((row) => colorOfClass(row.class));
  const color = colors.pop();
  const strength = 100 * 0.62 ** colors.filter((other) => other === color).length;
  return `color-mix(in srgb, ${color} ${Math.max(20, strength)}%, var(--page))`;
}

function Pies() {
  const { classes, activities, functions, cpu_seconds: cpu, sampling } = usePage().report;
  if (!activities.length && (sampling.reason || !cpu)) return <NoSamples {...sampling} />;
  const parts = activities.length
    ? activities
    : functions.map((row) => ({ ...row, share: (row.self_seconds ?? 0) / (cpu ?? 1) }));
  const slices = parts.slice(0, COLOR_COUNT).map((row, number): Slice => ({
    ...row,
    name: row.name ?? "",
    share: row.share ?? 0,
    color: activities.length ? colorOfActivity(activities, number) : colorNumber(number),
  }));
  return (
    <div class="halves">
      {classes.length > 0 && (
        <Pie
          title="Time by class of operation"
          slices={classes.map(({ name, share }) => ({
            name,
            share: share ?? 0,
            color: colorOfClass(name),
          }))}
        />
      )}
      <Pie
        title={classes.length ? "Time by operation and function" : "CPU time by function"}
        slices={slices}
      />
    </div>
  );
}

function Notes() {
  const { complete, exit_status: status, signal, notes } = usePage().report;
  const ending = signal
    ? `The program was killed by signal ${signal}.`
    : status === null
      ? "How the program ended is not known."
      : `The program ended with status ${status}.`;
  if (complete && !status && !signal && !notes.length) return null;
  return (
    <ul class="notes">
      {(!complete || status !== 0) && (
        <li>
          {!complete && <b>This profile is incomplete. </b>}
          {ending}
        </li>
      )}
      {notes.slice(0, 8).map(({ program, pid, message, remedy }) => (
        <li>
          {program && `${show.baseName(program)} (${pid ?? ""}): `}
          {explain({ reason: message, remedy })}
        </li>
      ))}
      {notes.length > 8 && (
        <li>
          <code>fathom report --csv notes</code> has the rest.
        </li>
      )}
    </ul>
  );
}

export function Overview() {
  const { report, labels } = usePage();
  const figureOf = (name: string) => report.metrics[name] ?? report.counts[name];
  const headlines = HEADLINES.filter((name) => figureOf(name)?.source ?? name === "mflops");
  const kernel = (value: Maybe) =>
    value === null ? { value } : { value, source: "kernel", translated: report.translated };
  const [host] = report.hosts;
  const facts = [
    report.started_unix && new Date(1000 * report.started_unix).toLocaleString(),
    report.hosts.length > 1 ? `${report.hosts.length} hosts` : host?.name,
    host?.cpu,
  ];
  return (
    <>
      <Notes />
      <div class="cards">
        <Card title="Wall time" unit="s" figure={kernel(report.wall_seconds)} />
        <Card title="CPU time" unit="s" figure={kernel(report.cpu_seconds)} />
        {headlines.map((name) => (
          <Card
            title={labels[name]?.title ?? name}
            unit={labels[name]?.unit}
            figure={figureOf(name)}
          />
        ))}
      </div>
      <p class="faint">{facts.filter(Boolean).join(" · ")}</p>
      <h3>What to fix, with the time to gain</h3>
      <Findings />
      <Pies />
      <details>
        <summary>Every figure</summary>
        <div class="halves">
          <ReadingList title="Metrics" readings={report.metrics} />
          <ReadingList title="Counts" readings={report.counts} />
          <ReadingList title="Resources" readings={report.resources} />
        </div>
      </details>
    </>
  );
}
