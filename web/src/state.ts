// All that the reader has chosen lives in the URL, so that a link or a reload brings it back.
// A choice that belongs to one view has that view's name before its own, as in `flame.zoom`.
import { createContext } from "preact";
import { useContext, useLayoutEffect, useState } from "preact/hooks";
import type { Page, Place } from "./data";

// `row` tells the selected row from others of its name and line, in the table that it came from.
type Key = "view" | "name" | "file" | "line" | "row" | "percent" | "theme" | "rows";
type ViewKey = `${string}.${string}`;
export type Choices = Partial<Record<Key | ViewKey, string>>;

const read = (): Choices => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

// Marks an entry of the history, so that a return to it can be told from a new address.
const VISITED = "visited";

let redraw: ((choices: Choices) => void) | undefined;

export function linkTo(changes: Choices): string {
  const entries = Object.entries({ ...read(), ...changes }).filter(([, value]) => value);
  return "#" + new URLSearchParams(entries as string[][]).toString();
}

// A new view is a step in the history; any other choice is not.
export function choose(changes: Choices): void {
  history[changes.view ? "pushState" : "replaceState"](VISITED, "", linkTo(changes));
  redraw?.(read());
}

export function useChoices(): Choices {
  const [choices, setChoices] = useState(read);
  useLayoutEffect(() => {
    redraw = setChoices;
    const arrive = () => choose(history.state === VISITED ? { theme: choices.theme } : {});
    history.replaceState(VISITED, "");
    addEventListener("popstate", arrive);
    return () => removeEventListener("popstate", arrive);
  }, [choices.theme]);
  return choices;
}

export function useChoice(key: ViewKey): [string, (value: string | number) => void] {
  return [usePage().choices[key] ?? "", (value) => choose({ [key]: value ? String(value) : "" })];
}

export function selecting({ name, file, line }: Place, row = ""): Choices {
  return { name: name ?? "", file: file ?? "", line: line ? String(line) : "", row };
}

export const isAtChosenLine = (choices: Choices, { file, line }: Place) =>
  !!line && file === choices.file && line === Number(choices.line);

export const Context = createContext({} as Page & { choices: Choices });
export const usePage = () => useContext(Context);
