// One file: figures in its margin, findings under their lines, and assembly on request.
import { Fragment } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import type { Instruction, Maybe, Place, SourceFile } from "../data";
import * as show from "../format";
import { Findings } from "../parts/findings";
import { highlight } from "../parts/highlight";
import { choose, selecting, useChoice, usePage } from "../state";

const LINES_AROUND = 2500;
const TIMES = [
  { title: "Self", key: "self_seconds" },
  { title: "Total", key: "total_seconds" },
  { title: "Off CPU", key: "off_cpu_seconds" },
] as const;

function byLine<Row extends { line?: Maybe }>(rows: Row[]) {
  const found = new Map<unknown, Row[]>();
  for (const row of rows) found.set(row.line, [...(found.get(row.line) ?? []), row]);
  return found;
}

export function MarginChoice({ source }: { source: SourceFile }) {
  const { report, labels } = usePage();
  const [margin, setMargin] = useChoice("source.margin");
  const names = report.margins.filter(
    (name) => name === margin || source.figures.some(({ readings }) => readings[name]),
  );
  if (!names.length) return null;
  return (
    <select
      aria-label="Margin"
      value={margin}
      onChange={(event) => setMargin(event.currentTarget.value)}
    >
      <option value="">The usual figures</option>
      {names.map((name) => (
        <option value={name}>{labels[name]?.title ?? name}</option>
      ))}
    </select>
  );
}

function Assembly({ instructions }: { instructions: Instruction[] }) {
  return (
    <table class="assembly">
      <tr class="faint">
        <td class="number">Samples</td>
        <td class="number">Executions</td>
        <td class="number">Taken</td>
        <td class="number">Address</td>
      </tr>
      {instructions.map((row) => (
        <tr>
          <td class="number">{row.samples > 0 && show.whole(row.samples)}</td>
          <td class="number">{show.marked(row, show.whole(row.executions))}</td>
          <td class="number">
            {row.taken !== null && !!row.executions && show.percent(row.taken / row.executions)}
          </td>
          <td class="number faint">{row.address}</td>
          <td class="code">{row.text}</td>
        </tr>
      ))}
    </table>
  );
}

interface Props {
  source: SourceFile;
  first: number; // of the lines that are marked
  last: number;
}

export function Listing({ source, first, last }: Props) {
  const { path, lines } = source;
  const { report, labels, choices, sources } = usePage();
  const listing = useRef<HTMLTableElement>(null);
  const pieces = useMemo(() => highlight(path, lines), []);
  const { code, sites, findings, figures, instructions } = useMemo(() => {
    const inFile = <Row extends Place>(rows: Row[]) =>
      byLine(rows.filter(({ file }) => file === path));
    return {
      code: inFile(report.lines),
      sites: inFile(report.sites),
      findings: inFile(report.findings),
      figures: byLine(source.figures),
      instructions: byLine(source.instructions),
    };
  }, []);
  useEffect(() => {
    const marked = listing.current?.querySelector(".marked");
    const pane = listing.current?.parentElement;
    if (!marked || !pane) return;
    const offset = marked.getBoundingClientRect().top - pane.getBoundingClientRect().top;
    if (offset < 30 || offset > pane.clientHeight - 60) pane.scrollTop += offset - 100;
  }, [first]);

  const [assembled, setAssembled] = useChoice(`assembly.${sources.indexOf(source)}`);
  const opened = assembled.split(".").filter(Boolean).map(Number);
  const toggle = (line: number) =>
    setAssembled(
      (opened.includes(line) ? opened.filter((other) => other !== line) : [...opened, line]).join(
        ".",
      ),
    );

  const margin = report.margins.find((name) => name === choices["source.margin"]);
  const columns = margin
    ? [
        {
          heading: labels[margin]?.title ?? margin,
          at: (line: number) => figures.get(line)?.[0]?.readings[margin],
        },
      ]
    : report.columns.source
        .filter(({ among, name }) => report.lines.some((row) => row[among][name]?.value))
        .map(({ heading, among, name }) => ({
          heading,
          at: (line: number) => code.get(line)?.[0]?.[among][name],
        }));
  const unit = choices.percent ? "%" : "s";
  const format = choices.percent ? show.percent : show.seconds;
  const spent = TIMES.filter(({ key }) => [...code.values()].some(([row]) => row?.[key]));
  const times = spent.length ? spent : TIMES.slice(0, 1);
  const marginWidth = 2 + times.length + columns.length + Number(sites.size > 0);
  const start = Math.max(0, LINES_AROUND * (Math.floor(first / LINES_AROUND) - 1));
  const end = Math.min(lines.length, start + 3 * LINES_AROUND);
  const goTo = (line: number, text: string) => (
    <button onClick={() => choose(selecting({ file: path, line }))}>{text}</button>
  );
  return (
    <table ref={listing} class="listing">
      <thead>
        <tr>
          {times.map(({ title, key }) => (
            <th class="number">
              {title} {key === "off_cpu_seconds" ? "s" : unit}
            </th>
          ))}
          {sites.size > 0 && <th class="number">In calls {unit}</th>}
          {columns.map(({ heading }) => (
            <th class="number">{heading}</th>
          ))}
          <th colSpan={2} />
          <th class="pages">
            {start > 0 && goTo(start, "Earlier lines")}
            {lines.length > end - start && ` Lines ${start + 1} to ${end} of ${lines.length} `}
            {end < lines.length && goTo(end + 1, "Later lines")}
          </th>
        </tr>
      </thead>
      {pieces.slice(start, end).map((parts, index) => {
        const line = start + index + 1;
        // A line can hold several call sites.
        const called = (sites.get(line) ?? []).reduce(
          (sum, row) => sum + ((choices.percent ? row.share : row.seconds) ?? 0),
          0,
        );
        const [found, compiled] = [findings.get(line), instructions.get(line)];
        const isOpen = opened.includes(line);
        return (
          <Fragment key={line}>
            <tr
              class={line >= first && line <= last ? "marked" : ""}
              data-line={line}
              onClick={() => choose(selecting({ file: path, line }))}
            >
              {times.map(({ key }) => {
                const time = code.get(line)?.[0]?.[key] ?? 0;
                const share = time / (report.cpu_seconds ?? Infinity);
                return key === "off_cpu_seconds" ? (
                  <td class="number">{time > 0 && show.seconds(time)}</td>
                ) : (
                  <td class="number" style={{ "--share": share }}>
                    {time > 0 && format(choices.percent ? share : time)}
                  </td>
                );
              })}
              {sites.size > 0 && <td class="number">{called > 0 && format(called)}</td>}
              {columns.map(({ at }) => (
                <td class="number">{!!at(line)?.value && show.cell(at(line))}</td>
              ))}
              <td class="number faint">{line}</td>
              <td class="opener">
                {compiled && (
                  <button
                    class="twisty"
                    title="Assembly"
                    aria-label={`Assembly of line ${line}`}
                    aria-expanded={isOpen}
                    onClick={() => toggle(line)}
                  />
                )}
              </td>
              <td class="code">
                {parts.map(({ text, kind }) => (
                  <span class={kind}>{text}</span>
                ))}
              </td>
            </tr>
            {(found || (isOpen && compiled)) && (
              <tr class="beside" data-beside={line}>
                <td colSpan={marginWidth + 1}>
                  {found && <Findings findings={found} />}
                  {isOpen && compiled && <Assembly instructions={compiled} />}
                </td>
              </tr>
            )}
          </Fragment>
        );
      })}
    </table>
  );
}
