import { useMemo } from "preact/hooks";
import type { Change, Diff, FindingChange, Parts, Place } from "../data";
import * as show from "../format";
import { Empty, Warnings } from "../parts/notices";
import { placeOf, type Row } from "../parts/rows";
import { type Column, column, readingColumn, Table } from "../parts/table";
import { useChoice, usePage } from "../state";

type Part = Place & { label?: string; operation?: string; function?: string | null } & Partial<
    Pick<Change, "before" | "after">
  >;

const noteOf = ({ function: within, before, after }: Part) =>
  [within && `in ${within}`, before === null && "(new)", after === null && "(gone)"]
    .filter(Boolean)
    .join(" ");

export function groupsOf<Item extends Part>(parts: Parts<Item>): [string, Row<Item>[]][] {
  const groups = { Functions: parts.functions, Regions: parts.regions, Sites: parts.sites };
  return Object.entries(groups)
    .filter(([, items]) => items.length)
    .map(([title, items]) => [
      title,
      items.map((item) => ({
        ...placeOf(item),
        name: item.label ?? item.operation ?? item.name ?? "",
        note: noteOf(item),
        within: item.function,
        item,
      })),
    ]);
}

function columnsFor<Item>(pick: (item: Item) => [Change, string]): Column<Item>[] {
  const of =
    <Value,>(value: (change: Change, name: string) => Value) =>
    (item: Item) =>
      value(...pick(item));
  return [
    readingColumn(
      "Before",
      of((row, name) => row.before?.[name]),
    ),
    readingColumn(
      "After",
      of((row, name) => row.after?.[name]),
    ),
    column(
      "Change",
      of((row, name) => row.change[name]),
    ),
    column(
      "Percent",
      of((row, name) => row.change_percent[name]),
      show.signedPercent,
    ),
  ];
}

function Changes({ title, rows }: { title: string; rows: Row<Change>[] }) {
  const { labels, diff } = usePage();
  const measured = ({ before, after }: Change) =>
    Object.entries({ ...before, ...after })
      .filter(([, one]) => one?.value)
      .map(([name]) => name);
  const names = useMemo(() => [...new Set(rows.flatMap(({ item }) => measured(item)))], []);
  const usual =
    names.find((each) => each === diff?.leading[title]) ??
    names.find((each) => each.endsWith("seconds")) ??
    names[0] ??
    "";
  const id = `compare-${title.toLowerCase()}`;
  const [wanted, setName] = useChoice(`${id}.quantity`);
  const name = names.includes(wanted) ? wanted : usual;
  const tools = (
    <select aria-label="Quantity" value={name} onChange={(e) => setName(e.currentTarget.value)}>
      {names.map((each) => (
        <option value={each}>{show.titleWithUnit(each, labels[each])}</option>
      ))}
    </select>
  );
  const columns = columnsFor((row: Change) => [row, name]);
  return <Table id={id} title={title} rows={rows} tools={tools} columns={columns} />;
}

const GAINS = [
  column("Predicted", (row: FindingChange) => row.predicted_seconds, show.seconds),
  column("Measured", (row: FindingChange) => row.measured_seconds, show.seconds),
  column("Left", (row: FindingChange) => row.remaining_seconds, show.seconds),
];

function Comparison({ diff }: { diff: Diff }) {
  const { labels } = usePage();
  const groups = useMemo(() => groupsOf(diff), []);
  const totals = useMemo(
    () =>
      Object.keys(diff.totals.change)
        .filter((name) => diff.totals.change[name])
        .map((name): Row<string> => ({ name: show.titleWithUnit(name, labels[name]), item: name })),
    [],
  );
  const findings = useMemo(
    () =>
      diff.findings.map((item): Row<FindingChange> => {
        const where = item.function ? ` in ${item.function}` : "";
        return { ...placeOf(item), name: `${item.change}: ${item.kind}${where}`, item };
      }),
    [],
  );
  return (
    <>
      <p>
        From <code>{diff.before.profile}</code> to <code>{diff.after.profile}</code>
        {diff.speedup ? `: a speed-up of ${show.plain(diff.speedup)}×.` : "."}
      </p>
      <Warnings {...diff} />
      {diff.suggestion && <p>{diff.suggestion}</p>}
      <div class="halves">
        {findings.length > 0 && (
          <Table
            id="compare-findings"
            title="Findings, in seconds gained"
            rows={findings}
            columns={GAINS}
          />
        )}
        {groups.map(([title, rows]) => (
          <Changes title={title} rows={rows} />
        ))}
        <Table
          id="compare-totals"
          title="Totals that changed"
          rows={totals}
          columns={columnsFor((name: string) => [diff.totals, name])}
        />
      </div>
      {diff.setup.length > 0 && <h3>Set-up that differs</h3>}
      <table class="setup">
        {diff.setup.map(({ section, name, before, after, ...row }) => (
          <tr>
            <td>
              {section}: {name}
            </td>
            <td title={before ?? ""}>
              <div>{row.brief_before ?? "–"}</div>
            </td>
            <td title={after ?? ""}>
              <div>{row.brief_after ?? "–"}</div>
            </td>
          </tr>
        ))}
      </table>
    </>
  );
}

export function Compare() {
  const { diff } = usePage();
  return diff ? (
    <Comparison diff={diff} />
  ) : (
    <Empty why="This page has one run.">
      <code>fathom view BEFORE AFTER</code> compares two.
    </Empty>
  );
}
