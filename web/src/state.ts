// All that the reader has chosen lives in the URL, so that a link or a reload brings it back.
import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import type { Page, Place } from "./data";

type Key = "view" | "name" | "file" | "line" | "percent" | "theme" | "rows" | "from" | "to";
export type Choices = Partial<Record<Key, string>>;

const read = (): Choices => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function linkTo(changes: Choices): string {
  const entries = Object.entries({ ...read(), ...changes }).filter(([, value]) => value);
  return "#" + new URLSearchParams(entries).toString();
}

// A new view is a step in the history; a new selection is not.
export function choose(changes: Choices): void {
  if (changes.view) location.assign(linkTo(changes));
  else location.replace(linkTo(changes));
}

export function useChoices(): Choices {
  const [choices, setChoices] = useState(read);
  useEffect(() => {
    const update = () => setChoices(read());
    update();
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return choices;
}

export function selecting({ name, file, line }: Place): Choices {
  return { name: name ?? "", file: file ?? "", line: line ? String(line) : "" };
}

// By line where both have one, and otherwise by name.
export function isSelected(choices: Choices, { name, file, line }: Place): boolean {
  if (line && choices.line) return file === choices.file && line === Number(choices.line);
  return !!name && name === choices.name;
}

export const Context = createContext({} as Page & { choices: Choices });
export const usePage = () => useContext(Context);
