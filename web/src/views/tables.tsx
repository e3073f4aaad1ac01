// PPW's profile table and tree table, of operations where the run has any, and of samples.
import { useMemo, useState } from "preact/hooks";
import { colorOfClass } from "../colors";
import type { Call, Code, Maybe, Operation, Place, Sampled, Site, Timed } from "../data";
import * as show from "../format";
import { Dialog } from "../parts/dialog";
import { Spread } from "../parts/distribution";
import { NoSamples } from "../parts/notices";
import { OrOtherTables, usePassages } from "../parts/passages";
import { placeOf, type Row, treeOf } from "../parts/rows";
import { type Column, column, readingColumn, Table } from "../parts/table";
import { choose, usePage } from "../state";

function useTimeColumn() {
  const { percent } = usePage().choices;
  return <Item,>(title: string, value: (item: Item) => Maybe, share: (item: Item) => Maybe) => ({
    title,
    value,
    share,
    text: (item: Item) => (percent ? show.percent(share(item)) : show.seconds(value(item))),
  });
}

function useTimedColumns(): Column<Timed>[] {
  const time = useTimeColumn()<Timed>(
    "Time",
    (row) => row.seconds,
    (row) => row.share,
  );
  return [
    { ...time, text: (row: Timed) => (row.untimed_calls ? "~" : "") + time.text(row) },
    column("Calls", (row) => row.calls),
    column("Bytes", (row) => row.bytes, show.bytes),
    column("Shortest", (row) => row.min_seconds, show.duration),
    column("Longest", (row) => row.max_seconds, show.duration),
    column("Least", (row) => row.least_seconds, show.seconds),
    column("Mean", (row) => row.mean_seconds, show.seconds),
    column("Most", (row) => row.most_seconds, show.seconds),
  ];
}

// As in the report, a function's time is without spin-waiting, and a call's in the tree is with it.
function useSampledColumns(withSpinning: boolean): Column<Sampled>[] {
  const cpu = usePage().report.cpu_seconds;
  const timeColumn = useTimeColumn();
  const onCpu = (title: string, value: (row: Sampled) => Maybe) =>
    timeColumn(title, value, (row) => {
      const seconds = value(row);
      return seconds === null || !cpu ? null : seconds / cpu;
    });
  const less = (seconds: Maybe, spinning: Maybe) =>
    seconds === null || withSpinning ? seconds : Math.max(0, seconds - (spinning ?? 0));
  return [
    onCpu("Self", (row) => less(row.self_seconds, row.self_spin_seconds)),
    onCpu("Total", (row) => less(row.total_seconds, row.total_spin_seconds)),
    column("Spinning", (row) => row.total_spin_seconds || null, show.seconds),
    column("Off CPU", (row) => row.total_off_cpu_seconds, show.seconds),
  ];
}

function useRowKind(hasOperations: boolean) {
  const sampled = !hasOperations || usePage().choices.rows === "samples";
  const tools = hasOperations && (
    <button aria-pressed={sampled} onClick={() => choose({ rows: sampled ? "" : "samples" })}>
      All sampled code
    </button>
  );
  return { sampled, tools };
}

function useSpread() {
  const { activities, sites } = usePage().report;
  const [opened, setOpened] = useState<{ row: Place; spread?: Timed; sites?: Site[] }>();
  return {
    ofOperation: (row: Row<Timed>) =>
      setOpened({
        row,
        spread: row.item,
        sites: sites.filter((site) =>
          [row, ...(row.children ?? [])].some(({ item }) => item === site),
        ),
      }),
    ofCode: (row: Place) =>
      setOpened({
        row,
        spread: activities.find(
          ({ name, file }) => name === row.name && (file ?? null) === (row.file ?? null),
        ),
      }),
    dialog: opened && (
      <Dialog
        title={`${opened.row.name ?? ""} ${show.place(opened.row)}`}
        onClose={() => setOpened(undefined)}
      >
        <Spread row={opened.spread} sites={opened.sites} />
      </Dialog>
    ),
  };
}

const SELF_COLUMN = column("Self", (row: Operation) => row.self_seconds, show.seconds);

const colorOf = (row: Timed) => colorOfClass(row.class);

// The report's words for it also tell what share of the FLOPs is in vectors.
const arithmeticColumn = (title: string): Column<Code> => ({
  title,
  value: (row) => (row.vector ? (row.metrics.avg_vector_length?.value ?? 0) : null),
  text: (row) => [row.vector, row.precision].filter(Boolean).join(", ") || "–",
});

function FlatTable() {
  const { report } = usePage();
  const { sampled, tools } = useRowKind(report.activities.length > 0);
  const [timedColumns, sampledColumns] = [useTimedColumns(), useSampledColumns(false)];
  const spread = useSpread();
  const operations = useMemo(
    () =>
      [...report.activities, ...report.operations].map((item): Row<Timed> => ({
        ...placeOf(item),
        name: item.name,
        item,
        children: item.sites
          .flatMap((number) => report.sites[number] ?? [])
          .map((site) => ({
            ...placeOf(site),
            name: site.operation,
            note: `in ${site.function ?? "?"}`,
            within: site.function ?? "?",
            item: site,
          })),
      })),
    [],
  );
  const functions = useMemo(
    () =>
      report.functions.map((item): Row<Code> => ({
        ...placeOf(item),
        name: item.name ?? "",
        item,
      })),
    [],
  );
  const figureColumns = report.columns.functions
    .map(({ heading, among, name }) =>
      name === "avg_vector_length"
        ? arithmeticColumn(heading)
        : readingColumn(heading, (row: Code) => row[among][name]),
    )
    .filter(({ value }) => report.functions.some((row) => value(row)));
  if (sampled && !functions.length) return <NoSamples {...report.sampling} />;
  return (
    <>
      {sampled ? (
        <Table
          key="code"
          id="functions"
          title="Functions, in seconds"
          rows={functions}
          tools={tools}
          onDetails={spread.ofCode}
          columns={[...sampledColumns, ...figureColumns]}
        />
      ) : (
        <Table
          id="operations"
          title="Operations and functions, in seconds"
          rows={operations}
          columns={timedColumns}
          tools={tools}
          colorOf={colorOf}
          weigh={(row) => row.seconds}
          onDetails={spread.ofOperation}
        />
      )}
      {spread.dialog}
    </>
  );
}

function TreeTable() {
  const { report } = usePage();
  const { sampled, tools } = useRowKind(report.operation_tree.length > 0);
  const [timedColumns, sampledColumns] = [useTimedColumns(), useSampledColumns(true)];
  const spread = useSpread();
  const operations = useMemo(() => treeOf(report.operation_tree), []);
  const calls = useMemo(() => treeOf(report.call_tree), []);
  if (sampled && !calls.length) return <NoSamples {...report.sampling} />;
  return (
    <>
      {sampled ? (
        <Table<Call>
          key="code"
          id="calls"
          title="Sampled calls, in seconds"
          rows={calls}
          columns={sampledColumns}
          tools={tools}
          weigh={(row) => row.total_seconds ?? 0}
          onDetails={spread.ofCode}
        />
      ) : (
        <Table<Operation>
          id="callers"
          title="Operations by caller, in seconds"
          rows={operations}
          tools={tools}
          columns={[...timedColumns.slice(0, 1), SELF_COLUMN, ...timedColumns.slice(1)]}
          colorOf={colorOf}
          weigh={(row) => row.seconds}
          onDetails={spread.ofOperation}
        />
      )}
      {spread.dialog}
    </>
  );
}

export function Profile() {
  const title = usePage().report.activities.length ? "Operations and functions" : "Functions";
  return (
    <OrOtherTables view="profile" title={title} passages={usePassages("flat", "operations")}>
      <FlatTable />
    </OrOtherTables>
  );
}

export function Tree() {
  return (
    <OrOtherTables view="tree" title="The whole run" passages={usePassages("threads")}>
      <TreeTable />
    </OrOtherTables>
  );
}
