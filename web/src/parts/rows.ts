// Which rows of a tree a table shows, in what order, and which are selected.
import type { Place, TreeNode } from "../data";
import { type Choices, isAtChosenLine } from "../state";

export interface Row<Item> extends Place {
  name: string;
  note?: string; // follows the name
  module?: string | null; // stands for its place, if it has no file
  within?: string | null; // the function, if the row is of a line or a loop in one
  item: Item;
  children?: Row<Item>[];
}

export interface ShownRow<Item> {
  row: Row<Item>;
  depth: number;
}

export type Order<Item> = (a: Row<Item>, b: Row<Item>) => number;

// Callers come before those that they call.
export function treeOf<Item extends TreeNode & Place & { inlined?: boolean }>(
  nodes: Item[],
): Row<Item>[] {
  const rows = new Map<number | null, Row<Item>[]>([[null, []]]);
  for (const item of nodes) {
    const children: Row<Item>[] = [];
    const note = item.inlined ? "inlined" : undefined;
    rows.get(item.parent)?.push({ ...placeOf(item), name: item.name, note, item, children });
    rows.set(item.id, children);
  }
  return rows.get(null) ?? [];
}

export const placeOf = ({ file, line, module }: Place & Pick<Row<unknown>, "module">) => ({
  file,
  line,
  module,
});

// The rows that are wanted, with all those above them.
export function pathsTo<Item>(rows: Row<Item>[], isWanted: (row: Row<Item>) => boolean) {
  const found = new Set<Row<Item>>();
  const above = new Set<Row<Item>>();
  const visit = (row: Row<Item>): boolean => {
    if (row.children?.filter(visit).length) above.add(row);
    if (above.has(row) || isWanted(row)) found.add(row);
    return found.has(row);
  };
  rows.forEach(visit);
  return { found, above };
}

// A row's place in this list is its identity, which no sorting or search changes.
export function allOf<Item>(rows: Row<Item>[], all: Row<Item>[] = []): Row<Item>[] {
  for (const row of rows) {
    all.push(row);
    allOf(row.children ?? [], all);
  }
  return all;
}

export const rowKey = (table: string, number: number) => `${table}-${number}`;

export function rowNumber({ row }: Choices, table: string): number | undefined {
  return row?.startsWith(`${table}-`) ? Number(row.slice(table.length + 1)) : undefined;
}

// The very row, if it was selected in this table. Otherwise those that stand for the same code.
export function selectedAmong<Item>(choices: Choices, table: string, all: Row<Item>[]) {
  const own = all[rowNumber(choices, table) ?? -1];
  if (own) return [own];
  const { name, file, line } = choices;
  const atLine = all.filter(
    (row) => isAtChosenLine(choices, row) && (!name || name === row.name || name === row.within),
  );
  if (atLine.length) return atLine;
  return all.filter(
    (row) =>
      row.name === name && !(line && row.within) && (!file || !row.file || row.file === file),
  );
}

// It ends at the row that spends more by itself than in any one of those under it.
export function hotPath<Item>(rows: Row<Item>[], weigh: (item: Item) => number): Row<Item>[] {
  const path: Row<Item>[] = [];
  for (let level = rows, own = 0; level.length;) {
    const heaviest = level.reduce((a, b) => (weigh(b.item) > weigh(a.item) ? b : a));
    if (weigh(heaviest.item) < own) break;
    path.push(heaviest);
    level = heaviest.children ?? [];
    own = level.reduce((left, row) => left - weigh(row.item), weigh(heaviest.item));
  }
  return path;
}

export function flatten<Item>(
  rows: Row<Item>[],
  order: Order<Item> | undefined,
  isOpen: (row: Row<Item>) => boolean,
  kept: Set<Row<Item>> | undefined,
): ShownRow<Item>[] {
  const shown: ShownRow<Item>[] = [];
  const visit = (level: Row<Item>[], depth: number) => {
    const wanted = level.filter((row) => !kept || kept.has(row));
    for (const row of order ? wanted.sort(order) : wanted) {
      shown.push({ row, depth });
      if (row.children && isOpen(row)) visit(row.children, depth + 1);
    }
  };
  visit(rows, 0);
  return shown;
}
