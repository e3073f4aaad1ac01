// The lines of a Python script, each with the native code that it calls and the time that it waits.
import { useMemo } from "preact/hooks";
import type { Reading, ScriptLine } from "../data";
import * as show from "../format";
import { usePage } from "../state";
import { placeOf, type Row } from "./rows";
import { type Column, column, readingColumn, Table, trafficColumn } from "./table";

const timeOf = (line: ScriptLine) =>
  line.interpreter_seconds + line.native_seconds + line.waiting_seconds;
// Most lines have only one kind of time, and zeros would hide it.
const part = (title: string, seconds: (line: ScriptLine) => number) =>
  column(title, (line: ScriptLine) => seconds(line) || null, show.seconds);
const unlessSlight = (figure: Reading | undefined) =>
  (figure?.value ?? 0) >= 0.1 ? figure : undefined;

export function ScriptLines() {
  const { report, choices } = usePage();
  const rows = useMemo(
    () =>
      report.script_lines.map((item): Row<ScriptLine> => ({
        ...placeOf(item),
        name: item.kind === "imports" ? "[imports]" : (item.function ?? ""),
        note: item.text?.trim(),
        within: item.function,
        item,
      })),
    [],
  );
  if (!rows.length) return null;
  const whole = report.script_lines.reduce((sum, line) => sum + timeOf(line), 0);
  const shareOf = (line: ScriptLine) => timeOf(line) / (whole || 1);
  const columns: Column<ScriptLine>[] = [
    {
      title: "Time",
      value: timeOf,
      share: shareOf,
      text: (line) => (choices.percent ? show.percent(shareOf(line)) : show.seconds(timeOf(line))),
    },
    part("Python", (line) => line.interpreter_seconds),
    part("Native", (line) => line.native_seconds),
    part("Waiting", (line) => line.waiting_seconds),
    readingColumn("FLOPs", (line) => unlessSlight(line.counts.flops)),
    readingColumn("MFLOP/s", (line) => unlessSlight(line.metrics.mflops)),
    trafficColumn(),
  ];
  return (
    <Table id="script" title="Lines of the script, in seconds" rows={rows} columns={columns} />
  );
}
