// Which rows of a tree a table shows, and in what order.
import type { Place, TreeNode } from "../data";

export interface Row<Item> extends Place {
  name: string;
  item: Item;
  children?: Row<Item>[];
}

export interface ShownRow<Item> {
  row: Row<Item>;
  depth: number;
}

export type Order<Item> = (a: Row<Item>, b: Row<Item>) => number;

// Callers come before those that they call.
export function treeOf<Item extends TreeNode & Place>(nodes: Item[]): Row<Item>[] {
  const rows = new Map<number | null, Row<Item>[]>([[null, []]]);
  for (const item of nodes) {
    const children: Row<Item>[] = [];
    rows.get(item.parent)?.push({ ...placeOf(item), name: item.name, item, children });
    rows.set(item.id, children);
  }
  return rows.get(null) ?? [];
}

export const placeOf = ({ file, line }: Place): Place => ({ file, line });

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

export function hotPath<Item>(rows: Row<Item>[], weigh: (item: Item) => number): Row<Item>[] {
  const path: Row<Item>[] = [];
  for (let level = rows; level.length; level = path.at(-1)?.children ?? [])
    path.push(level.reduce((a, b) => (weigh(b.item) > weigh(a.item) ? b : a)));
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
