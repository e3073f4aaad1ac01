// Sections on the left and their source on the right, as in hpmviz.
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Figures, Place, Region } from "../data";
import * as show from "../format";
import { Dialog } from "../parts/dialog";
import { highlight } from "../parts/highlight";
import { Empty } from "../parts/notices";
import { ReadingList } from "../parts/readings";
import { placeOf } from "../parts/rows";
import { choose, isSelected, selecting, usePage } from "../state";

interface Section extends Place, Figures {
  name: string;
  seconds: number | null;
  region?: Region;
}

const MOST_SECTIONS = 300;
const LINES_AROUND = 2500;

function Details({ section: { region, ...section } }: { section: Section }) {
  const times: [string, string][] = region
    ? [
        ["Calls", show.whole(region.calls)],
        ["Wall time", show.duration(region.wall_seconds)],
        ["Exclusive time", show.duration(region.exclusive_seconds)],
        ["CPU time", region.cpu_reason ?? show.duration(region.cpu_seconds)],
        [
          "Mean call",
          `${show.duration(region.mean_seconds)} ± ${show.duration(region.stddev_seconds)}`,
        ],
        [
          "Shortest, longest",
          [region.min_seconds, region.max_seconds].map(show.duration).join(", "),
        ],
      ]
    : [["Own CPU time, sampled", show.duration(section.seconds)]];
  return (
    <>
      <table class="times">
        {times.map(([title, text]) => (
          <tr>
            <td>{title}</td>
            <td class="number">{text}</td>
          </tr>
        ))}
      </table>
      {region?.open && <p>It was still open when the program ended.</p>}
      {region?.short && (
        <p>Its calls are so short that {show.plain(region.overhead_percent)}% of this is fathom.</p>
      )}
      <div class="halves">
        <ReadingList title="Metrics" readings={section.metrics} />
        <ReadingList title="Counts" readings={section.counts} />
      </div>
    </>
  );
}

function Sections({ title, sections }: { title: string; sections: Section[] }) {
  const { choices } = usePage();
  const [opened, setOpened] = useState<Section>();
  const open = (event: Event, section: Section) => {
    event.preventDefault();
    setOpened(section);
  };
  const onKey = (event: KeyboardEvent, section: Section) => {
    const { nextElementSibling, previousElementSibling } = event.currentTarget as Element;
    const next = { ArrowDown: nextElementSibling, ArrowUp: previousElementSibling }[event.key];
    if (next) event.preventDefault();
    (next as HTMLElement | null | undefined)?.focus();
    if (event.key === "Enter") open(event, section);
  };
  if (!sections.length) return null;
  return (
    <>
      <h3>{title}</h3>
      <ul role="listbox" aria-label={title}>
        {sections.slice(0, MOST_SECTIONS).map((section, number) => (
          <li
            role="option"
            tabIndex={number ? -1 : 0}
            title={section.name}
            aria-selected={isSelected(choices, section)}
            onFocus={() => choose(selecting(section))}
            onKeyDown={(e) => onKey(e, section)}
            onContextMenu={(e) => open(e, section)}
            onDblClick={(e) => open(e, section)}
          >
            <span>{section.name}</span>
            <span class="number">{show.duration(section.seconds)}</span>
          </li>
        ))}
      </ul>
      {opened && (
        <Dialog title={opened.name} onClose={() => setOpened(undefined)}>
          <Details section={opened} />
        </Dialog>
      )}
    </>
  );
}

interface ListingProps {
  path: string;
  lines: string[];
  first: number; // of the lines that are marked
  last: number;
}

function Listing({ path, lines, first, last }: ListingProps) {
  const { report, choices } = usePage();
  const listing = useRef<HTMLTableElement>(null);
  const pieces = useMemo(() => highlight(path, lines), [lines]);
  const inFile = <Row extends Place>(rows: Row[]) => {
    const byLine = new Map<unknown, Row[]>();
    for (const row of rows.filter(({ file }) => file === path))
      byLine.set(row.line, [...(byLine.get(row.line) ?? []), row]);
    return byLine;
  };
  const [code, sites] = useMemo(() => [inFile(report.lines), inFile(report.sites)], [path]);
  useEffect(() => {
    const marked = listing.current?.querySelector(".marked");
    const pane = listing.current?.parentElement;
    if (!marked || !pane) return;
    const offset = marked.getBoundingClientRect().top - pane.getBoundingClientRect().top;
    if (offset < 30 || offset > pane.clientHeight - 60) pane.scrollTop += offset - 100;
  }, [path, first]);

  // A line can hold several call sites.
  const sum = <Row,>(rows: Row[] | undefined, value: (row: Row) => number | null | undefined) =>
    rows?.reduce((total, row) => total + (value(row) ?? 0), 0) ?? 0;
  const unit = choices.percent ? "%" : "s";
  const columns = report.columns.source.filter(({ among, name }) =>
    report.lines.some((row) => row[among][name]?.value),
  );
  const start = Math.max(0, LINES_AROUND * (Math.floor(first / LINES_AROUND) - 1));
  const end = Math.min(lines.length, start + 3 * LINES_AROUND);
  return (
    <table ref={listing} class="listing">
      <thead>
        <tr>
          <th class="number">CPU {unit}</th>
          {sites.size > 0 && <th class="number">In calls {unit}</th>}
          {columns.map(({ heading }) => (
            <th class="number">{heading}</th>
          ))}
          <th />
          <th>{lines.length > end - start && `Lines ${start + 1} to ${end} of ${lines.length}`}</th>
        </tr>
      </thead>
      {pieces.slice(start, end).map((parts, index) => {
        const line = start + index + 1;
        const figures = code.get(line)?.[0];
        const time = figures?.self_seconds ?? 0;
        const share = time / (report.cpu_seconds ?? Infinity);
        const called = sum(sites.get(line), (row) => (choices.percent ? row.share : row.seconds));
        const format = choices.percent ? show.percent : show.seconds;
        return (
          <tr
            class={line >= first && line <= last ? "marked" : ""}
            data-line={line}
            onClick={() => choose(selecting({ file: path, line }))}
          >
            <td class="number" style={{ "--share": share }}>
              {time > 0 && format(choices.percent ? share : time)}
            </td>
            {sites.size > 0 && <td class="number">{called > 0 && format(called)}</td>}
            {columns.map(({ among, name }) => {
              const figure = figures?.[among][name];
              return <td class="number">{!!figure?.value && show.cell(figure)}</td>;
            })}
            <td class="number faint">{line}</td>
            <td class="code">
              {parts.map(({ text, kind }) => (
                <span class={kind}>{text}</span>
              ))}
            </td>
          </tr>
        );
      })}
    </table>
  );
}

export function Source() {
  const { report, sources, choices } = usePage();
  const regions = report.regions.map((region): Section => ({
    ...region,
    name: region.label,
    seconds: region.wall_seconds,
    region,
  }));
  const isHeld = ({ file }: Place) => sources.some(({ path }) => path === file);
  const functions = report.functions
    .filter((row) => isHeld(row) && (row.self_seconds || row.counts.instructions?.value))
    .map((row): Section => ({ ...row, name: row.name ?? "", seconds: row.self_seconds }));
  const named = [...regions, ...functions].find(({ name }) => name === choices.name);
  const fallback: (Place & { region?: Region }) | undefined =
    named ?? regions[0] ?? [...report.findings, ...report.lines].map(placeOf).find(isHeld);
  const path = choices.file ?? fallback?.file ?? sources[0]?.path;
  const first = choices.file ? Number(choices.line ?? 0) : (fallback?.line ?? 0);
  const region = (choices.file ? named : fallback)?.region;
  const last = region?.line === first ? Math.max(first, region.end_line ?? 0) : first;
  const source = sources.find((each) => each.path === path);
  return (
    <>
      <aside>
        <Sections title="Regions" sections={regions} />
        <Sections title="Functions" sections={functions} />
        <p class="faint">
          {regions.length + functions.length > 0 && "A right click or Enter gives all figures. "}
          {!regions.length && (
            <>
              <code>fathom_begin</code> and <code>fathom_end</code> add regions.
            </>
          )}
        </p>
      </aside>
      <section>
        {sources.length > 0 && (
          <select
            aria-label="File"
            value={source?.path ?? ""}
            onChange={(event) => choose(selecting({ file: event.currentTarget.value }))}
          >
            {sources.map((each) => (
              <option value={each.path}>{each.path}</option>
            ))}
          </select>
        )}
        <div class="scroller">
          {source ? (
            <Listing {...source} first={first} last={last} />
          ) : (
            <Empty why={`The profile does not hold ${path ?? "any source"}.`}>
              Build with <code>-g</code> and run without <code>--no-source</code>. If the file has
              moved, or changed after the build, name its folder with{" "}
              <code>fathom view --source-map OLD=NEW</code>.
            </Empty>
          )}
        </div>
      </section>
    </>
  );
}
