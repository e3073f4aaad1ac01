// A finding, with a link to the view and the place that show its evidence.
import type { Finding, Page, Timeline } from "../data";
import * as show from "../format";
import { type Choices, linkTo, selecting, usePage } from "../state";
import { SourceLink } from "./notices";
import { rowKey } from "./rows";

// Their time is in what a line calls, of which its loop's figures tell nothing.
const OF_CALLS = ["math_calls", "allocation", "system_calls", "formatted_io", "page_faults"];

// The longest wait of the finding, with half as much time again on each side.
function waitOf(
  { kind, file, line, function: within }: Finding,
  { waits, names }: Timeline,
): Choices | undefined {
  let longest: { lane: number; start: number; seconds: number } | undefined;
  for (const [i, lane] of waits.lane.entries()) {
    const call = names[waits.name[i] ?? -1];
    const start = waits.start[i] ?? 0;
    const seconds = (waits.end[i] ?? 0) - start;
    const isHere =
      waits.kind[i] === kind &&
      (line ? call?.file === file && call?.line === line : !within || call?.function === within);
    if (isHere && seconds > (longest?.seconds ?? 0)) longest = { lane, start, seconds };
  }
  return (
    longest && {
      "timeline.from": String(longest.start - longest.seconds / 2),
      "timeline.to": String(longest.start + 1.5 * longest.seconds),
      "timeline.lane": String(Math.max(0, longest.lane - 4)),
    }
  );
}

function evidenceOf(finding: Finding, { report, timeline }: Page): Choices {
  const { kind, file, line } = finding;
  const place = { name: finding.function, file, line };
  const inTable = (view: string, number: number) => ({
    ...selecting(place, rowKey(view, number)),
    [`${view}.search`]: "",
    [`${view}.table`]: "",
    view,
  });
  if (timeline && /^(late_|wait_|lock_)/.test(kind))
    return { ...selecting(place), ...waitOf(finding, timeline), view: "timeline" };
  if (kind === "all_to_all" && report.matrix) return { ...selecting(place), view: "matrix" };
  const loop = report.loops.findIndex(({ id }) => id === finding.loop);
  if (loop >= 0 && !OF_CALLS.includes(kind)) return inTable("loops", loop);
  const uneven = report.uneven_lines.filter((row) => row.file === file && row.line === line);
  const worst = uneven.find((row) => row.waits) ?? uneven[0];
  if (line && worst && (kind === "load_imbalance" || worst.operation))
    return inTable("balance", report.uneven_lines.indexOf(worst));
  return { ...selecting(place), "profile.table": "", view: file && line ? "source" : "profile" };
}

function Cause({ file, line, cause_file, cause_line }: Finding) {
  if (!cause_file || (cause_file === file && cause_line === line)) return null;
  return (
    <>
      , caused at <SourceLink place={{ file: cause_file, line: cause_line }} />
    </>
  );
}

export function Findings({ findings }: { findings: Finding[] }) {
  const page = usePage();
  return (
    <ol class="findings">
      {findings.map((finding) => (
        <li>
          <div class="number">
            <b>{show.duration(finding.seconds)}</b>
            {finding.speedup && (
              <div class="faint" title="The speed-up to expect for the whole run">
                {show.plain(finding.speedup)}×
              </div>
            )}
          </div>
          <div>
            <a href={linkTo(evidenceOf(finding, page))}>{finding.message}</a>
            {finding.function && !finding.message.includes(finding.function) && (
              <span> In {show.brief(finding.function)}.</span>
            )}
            <p class="faint">
              {finding.advice} <SourceLink place={{ ...finding, name: finding.function }} />
              <Cause {...finding} />
            </p>
          </div>
        </li>
      ))}
    </ol>
  );
}
