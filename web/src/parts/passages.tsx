// What the text report says beyond a view's own tables and charts, in the report's words.
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { Passage, Place, SourceFile, TextColumn } from "../data";
import * as show from "../format";
import { useChoice, usePage } from "../state";
import { Name, SourceLink } from "./notices";
import { type Column, Table } from "./table";

const WARNING = /^\s*(Warning|Uneven):|may be low/;
const PREFIXES = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

export function usePassages(...topics: string[]): Passage[] {
  return usePage().passages.filter(({ topic }) => topics.includes(topic));
}

export const paragraphsOf = (passages: Passage[]) => passages.flatMap((each) => each.paragraphs);
export const warningsOf = (passages: Passage[]) =>
  paragraphsOf(passages).filter((text) => WARNING.test(text));

// The report indents all by two blanks, and what belongs to the line above by four.
export function Remarks({ of }: { of: Passage[] }) {
  const texts = paragraphsOf(of).filter((text) => !WARNING.test(text));
  return texts.length ? (
    <div class="remarks">
      {texts.map((text) => (
        <p class={text.startsWith("    ") ? "inner" : ""}>{text}</p>
      ))}
    </div>
  ) : null;
}

// For sorting: "~1.5M" and "3 ms" as numbers.
function valueOf(cell: string): number | null {
  const [, digits, prefix = ""] = /(-?[\d,.]+(?:e-\d+)?) ?([numkMGTPE])?/.exec(cell) ?? [];
  if (!digits) return cell ? -1 : null;
  return Number(digits.replaceAll(",", "")) * 1000 ** (PREFIXES.indexOf(prefix) - 3);
}

// The report gives only a file's last name, so it leads somewhere only if no other has the same.
function placeIn(cell: string, sources: SourceFile[]): Place | undefined {
  const [, name, line] = /^\s*(.+):(\d+)(?:-\d+)?$/.exec(cell) ?? [];
  const [file, other] = sources.filter(({ path }) => show.baseName(path) === name);
  return file && !other ? { file: file.path, line: Number(line) } : undefined;
}

function TextCell({ cell }: { cell: string }) {
  const place = placeIn(cell, usePage().sources);
  return place ? <SourceLink place={place}>{cell}</SourceLink> : <Name name={cell} />;
}

const capitalized = (heading: string | null) =>
  heading?.replace(/^./, (letter) => letter.toUpperCase()) ?? "";

function columnOf({ heading, is_text: isText, cells }: TextColumn): Column<number> {
  const order = isText ? [...cells].sort().reverse() : [];
  return {
    title: capitalized(heading),
    isText,
    value: (row) => (isText ? order.indexOf(cells[row] ?? "") : valueOf(cells[row] ?? "")),
    text: (row) => (isText ? <TextCell cell={cells[row] ?? ""} /> : cells[row]),
  };
}

function PassageTable({ passage, table }: { passage: Passage; table: TextColumn[] }) {
  const { passages, sources } = usePage();
  const texts = table.filter((each) => each.is_text);
  const names = texts.find(({ heading }) => heading !== "where") ?? texts[0] ?? table[0];
  const rows = useMemo(
    () => names?.cells.map((name, item) => ({ ...placeIn(name, sources), name, item })) ?? [],
    [passage],
  );
  return (
    <Table
      id={`table${passages.indexOf(passage)}`}
      title={passage.title}
      remark={passage.remark}
      nameTitle={capitalized(names?.heading || "name")}
      rows={rows}
      columns={table.filter((each) => each !== names).map(columnOf)}
      passive
    />
  );
}

export function Passages({ of }: { of: Passage[] }) {
  return (
    <div class="passages">
      {of.map((passage) => (
        <section key={passage}>
          {passage.table ? (
            <PassageTable passage={passage} table={passage.table} />
          ) : (
            <h3>
              {passage.title} <span class="faint">{passage.remark}</span>
            </h3>
          )}
          {passage.table && passage.rest > 0 && (
            <p class="faint">
              <code>fathom report --{passage.topic} --all</code> has {show.whole(passage.rest)} more
              rows.
            </p>
          )}
          <Remarks of={[passage]} />
        </section>
      ))}
    </div>
  );
}

interface Props {
  view: string;
  title: string; // of the view's own table
  passages: Passage[];
  children: ComponentChildren;
}

// A view whose own table fills the window offers the report's other tables in its place.
export function OrOtherTables({ view, title, passages, children }: Props) {
  const [wanted, setWanted] = useChoice(`${view}.table`);
  const tabOf = ({ topic, title }: Passage) =>
    topic === "threads" ? "By thread" : title === "Loops" ? "Nested loops" : title;
  const tables = passages.filter(({ table }) => table);
  const chosen = tables.filter((each) => tabOf(each) === wanted);
  return (
    <>
      {tables.length > 0 && (
        <div class="tabs" role="group" aria-label="Tables">
          <button aria-pressed={!chosen.length} onClick={() => setWanted("")}>
            {title}
          </button>
          {[...new Set(tables.map(tabOf))].map((tab) => (
            <button aria-pressed={tab === wanted} onClick={() => setWanted(tab)}>
              {tab}
            </button>
          ))}
        </div>
      )}
      {chosen.length ? <Passages of={chosen} /> : children}
      {!chosen.length && <Remarks of={passages.filter(({ table }) => !table)} />}
    </>
  );
}
