import { COLOR_COUNT, colorOfClass } from "../colors";
import type { Maybe, Reading } from "../data";
import * as show from "../format";
import { Findings } from "../parts/findings";
import { explain, NoSamples, Warnings } from "../parts/notices";
import { paragraphsOf, Remarks, usePassages } from "../parts/passages";
import { Pie, type Slice } from "../parts/pie";
import { ReadingList } from "../parts/readings";
import { rowKey } from "../parts/rows";
import { ScriptLines } from "../parts/script_lines";
import { linkTo, selecting, useChoice, usePage } from "../state";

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

interface CardProps {
  title: string;
  unit?: string | null;
  figure?: Reading;
  format?: typeof show.scaled;
}

function Card({ title, unit, figure, format }: CardProps) {
  return (
    <div class="card" title={explain(figure ?? {})}>
      <div class="faint">{title}</div>
      <div>
        <b>{show.reading(figure, format)}</b> {figure?.value !== null && unit !== "FLOP" && unit}
      </div>
      <div class="faint">{figure?.source ?? "not measured"}</div>
    </div>
  );
}

const LEAST_SHARE_OF_VERDICT = 0.05;

function Diagnosis() {
  const { findings, findings_reason: reason, loops, cpu_seconds: cpu } = usePage().report;
  const judged = loops.filter(
    (loop) => loop.verdict && (loop.self_seconds ?? 0) >= LEAST_SHARE_OF_VERDICT * (cpu ?? 0),
  );
  return (
    <>
      <h3>What to fix, with the time to gain and the run's speed-up</h3>
      <Findings findings={findings} />
      {(reason || !findings.length) && (
        <p class="faint">
          {reason
            ? `${findings.length ? "There may be more" : "No findings"}: ${reason}.`
            : "Nothing stands out in this run."}
        </p>
      )}
      {judged.length > 0 && <h3>Hot loops without a finding</h3>}
      <ol class="findings">
        {judged.map((loop) => (
          <li>
            <b class="number">{show.duration(loop.self_seconds)}</b>
            <div>
              <a
                href={linkTo({
                  ...selecting(
                    { ...loop, name: loop.function },
                    rowKey("loops", loops.indexOf(loop)),
                  ),
                  "loops.table": "",
                  view: "loops",
                })}
              >
                {show.place(loop) || loop.address} in {show.brief(loop.function ?? "?")}
              </a>
              <p class="faint">{loop.verdict_message}</p>
            </div>
          </li>
        ))}
      </ol>
    </>
  );
}

function Pies() {
  const { classes, activities, functions, cpu_seconds: cpu, sampling } = usePage().report;
  if (!activities.length && (sampling.reason || !cpu)) return <NoSamples {...sampling} />;
  const parts = activities.length
    ? activities
    : functions.map((row) => ({
        ...row,
        class: null,
        share: (row.self_seconds ?? 0) / (cpu ?? 1),
      }));
  const slices = parts.slice(0, COLOR_COUNT).map((row): Slice => ({
    ...row,
    name: row.name ?? "",
    share: row.share ?? 0,
    color: colorOfClass(row.class),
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
  const { complete, exit_status: status, signal } = usePage().report;
  const notes = paragraphsOf(usePassages("notes"));
  const ending = signal
    ? `The program was killed by signal ${signal}.`
    : status === null
      ? "How the program ended is not known."
      : `The program ended with status ${status}.`;
  const outcome =
    (!complete || status !== 0) && `${complete ? "" : "This profile is incomplete. "}${ending}`;
  return <Warnings warnings={[outcome, ...notes]} />;
}

export function Overview() {
  const { report, labels } = usePage();
  const figureOf = (name: string) => report.metrics[name] ?? report.counts[name];
  const headlines = HEADLINES.filter((name) => figureOf(name)?.source ?? name === "mflops");
  const kernel = (value: Maybe) =>
    value === null ? { value } : { value, source: "kernel", translated: report.translated };
  const [showsAll, setShowsAll] = useChoice("overview.all");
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
            format={show.isShare(name) ? show.percent : show.scaled}
          />
        ))}
      </div>
      <Diagnosis />
      <ScriptLines />
      <Pies />
      <h3>The run</h3>
      <p class="faint">{facts.filter(Boolean).join(" · ")}</p>
      <Remarks of={usePassages("overview")} />
      <details
        open={!!showsAll}
        onToggle={(event) => setShowsAll(Number(event.currentTarget.open))}
      >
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
