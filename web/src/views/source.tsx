// Sections on the left and their source on the right, as in hpmviz.
import { useMemo, useState } from "preact/hooks";
import type { Code, Figures, Place, Region } from "../data";
import * as show from "../format";
import { Dialog } from "../parts/dialog";
import { Empty, Name, SourceLink } from "../parts/notices";
import { Remarks, usePassages } from "../parts/passages";
import { ReadingList } from "../parts/readings";
import { placeOf, type Row, rowKey, selectedAmong } from "../parts/rows";
import { choose, selecting, useChoice, usePage } from "../state";
import { Listing, MarginChoice } from "./source_listing";

interface Section extends Place, Figures {
  name: string;
  seconds: number | null;
  region?: Region;
}

const FIRST_SECTIONS = 300;

const rowOf = (item: Section): Row<Section> => ({ ...placeOf(item), name: item.name, item });

// A function of Python has the time of what it calls, since that is where its work is done.
const secondsOf = (code: Code) =>
  code.module === "[python]" ? code.total_seconds : code.self_seconds;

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
    : [["CPU time, sampled", show.duration(section.seconds)]];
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

function Sections({ id, title, rows }: { id: string; title: string; rows: Row<Section>[] }) {
  const [selected] = selectedAmong(usePage().choices, id, rows);
  const [showsAll, setShowsAll] = useChoice(`${id}.all`);
  const sections = rows.slice(0, showsAll ? undefined : FIRST_SECTIONS).map(({ item }) => item);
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
        {sections.map((section, number) => (
          <li
            role="option"
            tabIndex={number ? -1 : 0}
            title={section.name}
            aria-selected={section === selected?.item}
            onFocus={() => choose(selecting(section, rowKey(id, number)))}
            onKeyDown={(e) => onKey(e, section)}
            onContextMenu={(e) => open(e, section)}
            onDblClick={(e) => open(e, section)}
          >
            <Name name={section.name} />
            <span class="number">{show.duration(section.seconds)}</span>
          </li>
        ))}
      </ul>
      {sections.length < rows.length && (
        <button onClick={() => setShowsAll(1)}>Show all {rows.length}</button>
      )}
      {opened && (
        <Dialog title={opened.name} onClose={() => setOpened(undefined)}>
          <Details section={opened} />
        </Dialog>
      )}
    </>
  );
}

// An operation has no line of its own, but the lines that call it.
function NoLine({ name }: { name: string }) {
  const sites = usePage().report.sites.filter((site) => site.operation === name && site.file);
  return (
    <Empty why={`The profile has no source line for ${name}.`}>
      {sites.length ? (
        "It is called at "
      ) : (
        <>
          Code has lines if it is built with <code>-g</code>.
        </>
      )}
      {sites.map((site) => (
        <>
          <SourceLink place={{ ...site, name }} />{" "}
        </>
      ))}
    </Empty>
  );
}

export function Source() {
  const { report, sources, choices } = usePage();
  const isHeld = ({ file }: Place) => sources.some(({ path }) => path === file);
  const [regions, functions] = useMemo(
    () => [
      report.regions.map((region) =>
        rowOf({ ...region, name: region.label, seconds: region.wall_seconds, region }),
      ),
      report.functions
        .filter(
          (row) =>
            isHeld(row) &&
            (row.self_seconds || row.total_seconds || row.counts.instructions?.value),
        )
        .map((row) => rowOf({ ...row, name: row.name ?? "", seconds: secondsOf(row) }))
        .sort((a, b) => (b.item.seconds ?? 0) - (a.item.seconds ?? 0)),
    ],
    [],
  );
  const [region] =
    choices.name || choices.file ? selectedAmong(choices, "regions", regions) : regions;
  const usual = choices.name
    ? (region ?? selectedAmong(choices, "sections", functions)[0])
    : (region ??
      [...report.findings, ...report.script_lines, ...report.lines].find(isHeld) ?? {
        file: sources[0]?.path,
      });
  const { file: path, line }: Place = choices.file
    ? { file: choices.file, line: Number(choices.line) }
    : (usual ?? {});
  const first = line || 0;
  const last = region?.line === first ? Math.max(first, region.item.region?.end_line ?? 0) : first;
  const source = sources.find((each) => each.path === path);
  const missing = usePassages("source");
  const remarks = missing.length > 0 && (
    <>
      <h3>Missing source</h3>
      <Remarks of={missing} />
    </>
  );
  const hasSections = regions.length + functions.length > 0;
  return (
    <>
      {hasSections && (
        <aside>
          <Sections id="regions" title="Regions" rows={regions} />
          <Sections id="sections" title="Functions" rows={functions} />
          <p class="faint">A right click or Enter gives all figures.</p>
          {remarks}
        </aside>
      )}
      <section>
        {sources.length > 0 && (
          <div class="bar">
            <select
              aria-label="File"
              value={source?.path ?? ""}
              onChange={(event) => choose(selecting({ file: event.currentTarget.value }))}
            >
              {sources.map((each) => (
                <option value={each.path}>{each.path}</option>
              ))}
            </select>
            {source && <MarginChoice source={source} />}
          </div>
        )}
        <div class="scroller">
          {source ? (
            <Listing key={path} source={source} first={first} last={last} />
          ) : choices.name && !path ? (
            <NoLine name={choices.name} />
          ) : (
            <Empty why={`The profile does not hold ${path ?? "any source"}.`}>
              Build with <code>-g</code> and run without <code>--no-source</code>. If the file has
              moved, or changed after the build, name its folder with{" "}
              <code>fathom view --source-map OLD=NEW</code>.
            </Empty>
          )}
          {!hasSections && <div class="missing">{remarks}</div>}
        </div>
      </section>
    </>
  );
}
