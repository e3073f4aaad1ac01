// The program's data by its simulated misses, and the lines that touch one object.
import { useMemo } from "preact/hooks";
import type { DataObject } from "../data";
import * as show from "../format";
import { Accesses, missColumns } from "../parts/accesses";
import { Empty, explain, SourceLink } from "../parts/notices";
import { placeOf, type Row } from "../parts/rows";
import { type Column, column, Table, useShownRow } from "../parts/table";
import { usePage } from "../state";

const trafficColumn = (title: string, name: string): Column<DataObject> => ({
  title,
  value: (row) => row.counts[name]?.value,
  text: (row) => show.reading(row.counts[name], show.bytes),
});

const COLUMNS: Column<DataObject>[] = [
  ...missColumns<DataObject>(),
  trafficColumn("DRAM read", "dram_read_bytes"),
  trafficColumn("DRAM written", "dram_write_bytes"),
  column("Size", (row) => row.bytes, show.bytes),
];

export function Data() {
  const { data_objects: objects, counts } = usePage().report;
  const rows = useMemo(
    () =>
      objects.map((item): Row<DataObject> => ({
        ...placeOf(item),
        name: item.name,
        note:
          item.function && !item.name.includes(item.function) ? `in ${item.function}` : undefined,
        item,
      })),
    [],
  );
  const shown = useShownRow("data", rows);
  if (!shown) {
    return (
      <Empty
        why={`No misses were put down to data: ${explain(counts.l1d_misses ?? {}) || "the profile has no data objects"}.`}
      >
        <code>fathom run --counters=exact</code> simulates the caches, and follows the data.
      </Empty>
    );
  }
  const { item } = shown;
  return (
    <>
      <Table
        id="data"
        title="Data, by simulated misses"
        rows={rows}
        columns={COLUMNS}
        shownRow={shown}
      />
      <section class="shown">
        <h2 title={item.kind}>{show.brief(item.name)}</h2>
        {item.caller_file && (
          <p class="faint">
            Allocated in {item.function}, called from{" "}
            <SourceLink place={{ file: item.caller_file, line: item.caller_line }} />
          </p>
        )}
        <Accesses
          id="data-accesses"
          title="The lines that miss mostly in it"
          of={item}
          nameOf={(row) => row.function ?? "?"}
        />
      </section>
    </>
  );
}
