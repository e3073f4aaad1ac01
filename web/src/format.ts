// Numbers and names as people read them. What is unknown is a dash, never a zero.
import { format } from "d3-format";
import type { Maybe, Place, Reading } from "./data";

type Value = Maybe | undefined;

const known = (show: (value: number) => string) => (value: Value) =>
  value === null || value === undefined ? "–" : show(value);

export const plain = known(format(",.3~r"));
export const whole = known(format(",.0f"));
export const scaled = known((value) => format(Math.abs(value) < 1e4 ? ",.3~r" : ".3s")(value));
export const percent = known(format(".1%"));
export const signedPercent = known((value) => format("+.1f")(value) + "%");

const withUnit = (unit: string) =>
  known((value) => format(".3~s")(value).replace(/[^\d.]?$/, (prefix) => ` ${prefix}${unit}`));

export const bytes = withUnit("B");
export const byteRate = withUnit("B/s");
export const flopRate = withUnit("FLOP/s");
export const duration = known((value) => (value >= 1 ? `${plain(value)} s` : withUnit("s")(value)));
// For columns, where one unit is easier to compare.
export const seconds = known((value) => (value && value < 5e-4 ? "<0.001" : format(",.3f")(value)));

export function reading(figure: Reading | undefined, show = scaled): string {
  if (!figure || figure.value === null) return "n/a";
  const marks = (figure.partial ? "+" : "") + (figure.translated ? "*" : "");
  return (figure.estimate ? "~" : "") + show(figure.value) + marks;
}

export const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);

export function place({ file, line }: Place): string {
  return file ? baseName(file) + (line ? `:${line}` : "") : "";
}
