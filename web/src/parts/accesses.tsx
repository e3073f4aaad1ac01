// The memory accesses of a loop, or those to a data object, as the simulation saw them.
import { useMemo } from "preact/hooks";
import type { Access, Accessed, Readings } from "../data";
import * as show from "../format";
import { usePage } from "../state";
import { placeOf, type Row } from "./rows";
import { type Column, column, readingColumn, Table } from "./table";

const MISSES = {
  l1d_misses: "L1 misses",
  l2_misses: "L2 misses",
  llc_misses: "LLC misses",
  tlb_misses: "TLB misses",
};

export const missColumns = <Item extends { counts: Readings }>(): Column<Item>[] =>
  Object.entries(MISSES).map(([name, title]) => readingColumn(title, (row) => row.counts[name]));

function patternOf({ pattern, stride_bytes: stride, sharing }: Access): string {
  const step = pattern === "strided" ? ` by ${show.whole(stride)} B` : "";
  return (pattern ?? "–") + step + (sharing ? `, ${sharing} sharing` : "");
}

const COLUMNS: Column<Access>[] = [
  ...missColumns<Access>(),
  {
    title: "Pattern",
    value: (row) => ((row.pattern ?? row.sharing) ? (row.stride_bytes ?? 0) : null),
    text: patternOf,
  },
  column("Of a line used", (row) => row.line_use, show.percent),
  column("Conflicts", (row) => row.conflict_share, show.percent),
];

interface Props {
  id: string;
  title: string;
  of: Accessed;
  nameOf: (access: Access) => string;
}

export function Accesses({ id, title, of: { accesses, access_count: count }, nameOf }: Props) {
  const { sources } = usePage();
  const rows = useMemo(
    () =>
      accesses.map((item): Row<Access> => {
        const verb = item.reads && item.writes ? "update" : item.writes ? "write" : "read";
        const text = sources.find(({ path }) => path === item.file)?.lines[(item.line ?? 0) - 1];
        const note = `${verb} ${item.bytes} B${text ? `: ${text.trim()}` : ""}`;
        return { ...placeOf(item), name: nameOf(item), note, item };
      }),
    [accesses],
  );
  if (!rows.length) return <p class="faint">The simulation saw no access to memory here.</p>;
  const part = count > rows.length ? `the first ${rows.length} of ${count}, by misses` : null;
  return <Table id={id} title={title} remark={part} rows={rows} columns={COLUMNS} passive />;
}
