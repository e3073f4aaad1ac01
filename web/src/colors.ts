// Paul Tol's muted scheme, which colour-blind readers can tell apart; style.css has the values.

export const COLOR_COUNT = 9;
export const OTHER_COLOR = "var(--other)";

export const colorNumber = (number: number) => `var(--color-${number % COLOR_COUNT})`;

const CLASSES = [
  ["computation", "region", "parallel", "loop", "task"],
  ["collective"],
  ["barrier"],
  ["get", "receive"],
  ["put", "send"],
  ["wait", "sync"],
  ["heap", "communicator"],
  ["lock", "atomic"],
  ["io"],
];

export function colorOfClass(name: string | null): string {
  const number = CLASSES.findIndex((names) => names.includes(name ?? "computation"));
  return number < 0 ? OTHER_COLOR : colorNumber(number);
}
