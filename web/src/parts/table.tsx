// A table or tree that sorts, searches, follows the selection and obeys the arrow keys.
import type { ComponentChildren } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import type { Maybe, Reading, Readings } from "../data";
import * as show from "../format";
import { choose, selecting, useChoice, usePage } from "../state";
import { Name, SourceLink, Swatch } from "./notices";
import {
  allOf,
  flatten,
  hotPath,
  type Order,
  pathsTo,
  type Row,
  rowKey,
  rowNumber,
  selectedAmong,
} from "./rows";

export interface Column<Item> {
  title: string;
  value: (item: Item) => Maybe | undefined;
  text: (item: Item) => ComponentChildren;
  isText?: boolean; // and so aligned to the left
  share?: (item: Item) => Maybe; // draws a bar behind the figure
}

export function column<Item>(
  title: string,
  value: Column<Item>["value"],
  format = show.scaled,
): Column<Item> {
  return { title, value, text: (item) => format(value(item)) };
}

export function readingColumn<Item>(
  title: string,
  reading: (item: Item) => Reading | undefined,
): Column<Item> {
  return { title, value: (item) => reading(item)?.value, text: (item) => show.cell(reading(item)) };
}

export function trafficColumn<Item extends { counts?: Readings }>(): Column<Item> {
  const value = ({ counts }: Item) =>
    (counts?.dram_read_bytes?.value ?? 0) + (counts?.dram_write_bytes?.value ?? 0) || null;
  return {
    title: "DRAM",
    value,
    text: (item) => (value(item) ? `~${show.bytes(value(item))}` : "–"),
  };
}

// Only a file that the page holds is worth a link.
function Where({ row }: { row: Row<unknown> }) {
  const name = <Name name={show.place(row) || show.baseName(row.module ?? "")} />;
  const isHeld = usePage().sources.some(({ path }) => path === row.file);
  return (
    <td class="text faint" title={row.file ?? row.module ?? ""}>
      {isHeld ? <SourceLink place={row}>{name}</SourceLink> : name}
    </td>
  );
}

// For the table of a view that shows one row in full: the selected one, or else the first.
export function useShownRow<Item>(id: string, rows: Row<Item>[]): Row<Item> | undefined {
  return selectedAmong(usePage().choices, id, rows)[0] ?? rows[0];
}

interface Props<Item> {
  id: string; // names its choices in the URL
  shownRow?: Row<Item>; // is marked in place of the selection
  passive?: boolean; // its rows belong to the selected row of another table, and leave that selected
  title: string;
  remark?: string | null; // follows the title
  nameTitle?: string;
  rows: Row<Item>[]; // they must stay the same objects from one drawing to the next
  columns: Column<Item>[]; // one with no value in any row is left out
  tools?: ComponentChildren;
  colorOf?: (item: Item) => string;
  weigh?: (item: Item) => number; // for the hot path
  onDetails?: (row: Row<Item>) => void;
}

const PAGE_ROWS = 300;
const FEW_ROWS = 10; // that need no search

function orderBy<Item>(by: Column<Item> | undefined, sign: number): Order<Item> {
  const value = (row: Row<Item>) => by?.value(row.item) ?? -Number.MAX_VALUE;
  return (a, b) => sign * (by ? value(b) - value(a) : a.name.localeCompare(b.name));
}

export function Table<Item>({ id, title, rows, ...options }: Props<Item>) {
  const { choices } = usePage();
  const body = useRef<HTMLTableSectionElement>(null);
  const [search, setSearch] = useChoice(`${id}.search`);
  const [sortTitle] = useChoice(`${id}.sort`);
  const sort = { title: sortTitle, sign: choices[`${id}.reverse`] ? -1 : 1 };
  const [more, setMore] = useChoice(`${id}.limit`);
  const all = useMemo(() => allOf(rows), [rows]);
  const numbers = useMemo(() => new Map(all.map((row, number) => [row, number])), [all]);
  const columns = options.columns.filter(({ value }) =>
    all.some(({ item }) => typeof value(item) === "number"),
  );
  const selected = new Set(options.shownRow ? [options.shownRow] : selectedAmong(choices, id, all));
  const open = new Set(choices[`${id}.open`]?.split(".").flatMap((number) => all[+number] ?? []));
  if (rowNumber(choices, id) === undefined)
    for (const row of pathsTo(rows, (each) => selected.has(each)).above) open.add(row);
  useEffect(() => {
    // Only the table scrolls, since a chart above it must stay in sight.
    const row = body.current?.querySelector<HTMLElement>("[aria-selected=true]");
    const pane = row?.closest(".scroller");
    if (row && pane && row.offsetTop >= pane.scrollTop + pane.clientHeight)
      pane.scrollTop = row.offsetTop - pane.clientHeight / 2;
  }, [choices.row]);

  const words = search.toLowerCase();
  const matches = (row: Row<Item>) =>
    `${row.name} ${row.note ?? ""} ${show.place(row)}`.toLowerCase().includes(words);
  const kept = search ? pathsTo(rows, matches).found : undefined;
  const sorted = columns.find((each) => each.title === sort.title);
  const order = sort.title ? orderBy(sorted, sort.sign) : undefined;
  const shown = flatten(rows, order, (row) => !!kept || open.has(row), kept);
  const hasPlaces = useMemo(() => all.some(({ file, module }) => file ?? module), [all]);

  const limit = Math.max(
    Number(more) || PAGE_ROWS,
    shown.findIndex(({ row }) => selected.has(row)) + 1,
  );

  const select = (row: Row<Item>, opened: Iterable<Row<Item>> = open) =>
    choose({
      ...selecting(row, rowKey(id, numbers.get(row) ?? 0)),
      [`${id}.open`]: [...new Set(opened)].map((each) => numbers.get(each)).join("."),
    });
  const expand = (row: Row<Item>, wanted: boolean) =>
    row.children?.length &&
    select(row, wanted ? [...open, row] : [...open].filter((other) => other !== row));
  const openHotPath = () => {
    const path = hotPath(rows, options.weigh ?? (() => 0));
    const last = path.pop();
    if (last) select(last, [...open, ...path]);
  };
  const sortBy = (name: string) =>
    choose({
      [`${id}.sort`]: name,
      [`${id}.reverse`]: sort.title === name && sort.sign > 0 ? "1" : "",
    });
  const onKey = (event: KeyboardEvent, row: Row<Item>) => {
    const element = event.currentTarget as HTMLElement;
    const action = {
      ArrowDown: () => (element.nextElementSibling as HTMLElement | null)?.focus(),
      ArrowUp: () => (element.previousElementSibling as HTMLElement | null)?.focus(),
      ArrowRight: () => expand(row, true),
      ArrowLeft: () => expand(row, false),
      Enter: () => options.onDetails?.(row),
      h: options.weigh && openHotPath,
    }[event.key];
    if (action) event.preventDefault();
    action?.();
  };
  const heading = (name: string, kind: string) => (
    <th
      class={kind}
      aria-sort={
        sort.title !== name
          ? undefined
          : sort.sign > 0 === (kind !== "number")
            ? "ascending"
            : "descending"
      }
    >
      <button onClick={() => sortBy(name)}>{name}</button>
    </th>
  );

  return (
    <section class="table">
      <div class="bar">
        <h3>
          {title} <span class="faint">{options.remark}</span>
        </h3>
        {options.tools}
        {options.weigh && (
          <button title="h" onClick={openHotPath}>
            Hot path
          </button>
        )}
        {(!options.passive || all.length > FEW_ROWS) && (
          <input
            type="search"
            placeholder="Search"
            aria-label={`Search ${title}`}
            value={search}
            onInput={(event) => setSearch(event.currentTarget.value)}
          />
        )}
      </div>
      <div class="scroller">
        <table role="treegrid" aria-label={title}>
          <thead>
            <tr>
              {heading(options.nameTitle ?? "Name", "name")}
              {columns.map((each) => heading(each.title, each.isText ? "text" : "number"))}
              {hasPlaces && <th>Place</th>}
            </tr>
          </thead>
          <tbody ref={body}>
            {shown.slice(0, limit).map(({ row, depth }, number) => (
              <tr
                key={row}
                tabIndex={number ? -1 : 0}
                aria-level={depth + 1}
                aria-selected={selected.has(row)}
                aria-expanded={row.children?.length ? !!kept || open.has(row) : undefined}
                onFocus={() => options.passive || select(row)}
                onKeyDown={(event) => onKey(event, row)}
                onDblClick={() => options.onDetails?.(row)}
              >
                <td class="name" title={row.name} style={{ "--depth": Math.min(depth, 24) }}>
                  <div>
                    <span
                      class="twisty"
                      onClick={() => expand(row, !open.has(row))}
                      onDblClick={(event) => event.stopPropagation()}
                    />
                    {options.colorOf && <Swatch color={options.colorOf(row.item)} />}
                    <Name name={row.name} />
                    {row.note && (
                      <span class="note faint" title={row.note}>
                        {" "}
                        {show.brief(row.note)}
                      </span>
                    )}
                  </div>
                </td>
                {columns.map((each) => (
                  <td
                    class={each.isText ? "text" : each.share ? "number share" : "number"}
                    data-column={each.title}
                    style={{ "--share": each.share?.(row.item) ?? 0 }}
                  >
                    {each.text(row.item)}
                  </td>
                ))}
                {hasPlaces && <Where row={row} />}
              </tr>
            ))}
          </tbody>
        </table>
        {!shown.length && <p class="faint">No row matches.</p>}
        {shown.length > limit && (
          <button onClick={() => setMore(4 * limit)}>Show more of {shown.length} rows</button>
        )}
      </div>
    </section>
  );
}
