// PPW's profile table and tree table, of operations where the run has any, and of samples.
import { useMemo, useState } from "preact/hooks";
import { colorOfClass } from "../colors";
import type { Call, Code, Maybe, Operation, Place, Sampled, Timed } from "../data";
import * as show from "../format";
import { Dialog } from "../parts/dialog";
import { Spread } from "../parts/distribution";
import { NoSamples } from "../parts/notices";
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
    column("Least", (row) => row.least_seconds, show.seconds),
    column("Mean", (row) => row.mean_seconds, show.seconds),
    column("Most", (row) => row.most_seconds, show.seconds),
  ];
}

function useSampledColumns(): Column<Sampled>[] {
  const cpu = usePage().report.cpu_seconds;
  const timeColumn = useTimeColumn();
  const onCpu = (title: string, value: (row: Sampled) => Maybe) =>
    timeColumn(title, value, (row) => {
      const seconds = value(row);
      return seconds === null || !cpu ? null : seconds / cpu;
    });
  return [
    onCpu("Self", (row) => row.self_seconds),
    onCpu("Total", (row) => row.total_seconds),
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
  const { activities } = usePage().report;
  const [opened, setOpened] = useState<{ row: Place; spread?: Timed }>();
  return {
    ofOperation: (row: Row<Timed>) => setOpened({ row, spread: row.item }),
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
        <Spread row={opened.spread} />
      </Dialog>
    ),
  };
}

const colorOf = (row: Timed) => colorOfClass(row.class);

export function Profile() {
  const { report } = usePage();
  const { sampled, tools } = useRowKind(report.activities.length > 0);
  const [timedColumns, sampledColumns] = [useTimedColumns(), useSampledColumns()];
  const spread = useSpread();
  const operations = useMemo(
    () =>
      report.activities.map((item): Row<Timed> => ({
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
    .map(({ heading, among, name }) => readingColumn(heading, (row: Code) => row[among][name]))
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

export function Tree() {
  const { report } = usePage();
  const { sampled, tools } = useRowKind(report.operation_tree.length > 0);
  const [timedColumns, sampledColumns] = [useTimedColumns(), useSampledColumns()];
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
          columns={timedColumns}
          colorOf={colorOf}
          weigh={(row) => row.seconds}
          onDetails={spread.ofOperation}
        />
      )}
      {spread.dialog}
    </>
  );
}
