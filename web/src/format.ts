// Numbers and names as people read them. What is unknown is a dash, never a zero.
import { format } from "d3-format";
import type { Label, Marks, Maybe, Place, Reading } from "./data";

type Value = Maybe | undefined;

const known = (show: (value: number) => string) => (value: Value) =>
  value === null || value === undefined ? "–" : show(value);

// Three digits, but no zeros in the place of digits that are known, and no long row of them.
function digits(value: number): string {
  const size = Math.abs(value);
  return format(size >= 1e3 ? ",.0f" : size && size < 1e-4 ? ".2~e" : ",.3~r")(value);
}

export const plain = known(digits);
export const whole = known(format(",.0f"));
export const scaled = known((value) => (Math.abs(value) < 1e4 ? digits : format(".3s"))(value));
export const percent = known(format(".1%"));
export const signedPercent = known((value) => format("+.1f")(value) + "%");

const withUnit = (unit: string) =>
  known((value) => format(".3~s")(value).replace(/[^\d.]?$/, (prefix) => ` ${prefix}${unit}`));

export const bytes = withUnit("B");
export const byteRate = withUnit("B/s");
export const flopRate = withUnit("FLOP/s");
export const duration = known((value) => (value >= 1 ? `${plain(value)} s` : withUnit("s")(value)));
// For columns, where one unit is easier to compare.
export const seconds = known((value) =>
  value > 0 && value < 5e-4 ? "<0.001" : format(",.3f")(value),
);

export function marked({ estimate, partial, translated }: Marks, text: string): string {
  return (estimate ? "~" : "") + text + (partial ? "+" : "") + (translated ? "*" : "");
}

export function reading(figure: Reading | undefined, show = scaled): string {
  return !figure || figure.value === null ? "n/a" : marked(figure, show(figure.value));
}

// For a cell, which has no room to name the source: what was sampled is an estimate too.
export function cell(figure: Reading | undefined): string {
  if (!figure || figure.value === null) return "–";
  return reading(figure.source === "sampled" ? { ...figure, estimate: true } : figure);
}

export function titleWithUnit(name: string, label: Label | undefined): string {
  const { title, unit } = label ?? { title: name };
  return unit && !title.endsWith(`${unit}s`) ? `${title}, ${unit}` : title;
}

export const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);

// Python's extension modules all have the same long middle.
export const brief = (name: string) => name.replace(/\.cpython-[\w-]+(?=\.so)/g, "");

export function place({ file, line }: Place): string {
  return file ? baseName(file) + (line ? `:${line}` : "") : "";
}

// These metrics go from 0 to 1, and the report gives them as percentages.
export const isShare = (name: string) =>
  ["load_balance", "communication_efficiency", "parallel_efficiency"].includes(name);
