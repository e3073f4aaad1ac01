// Every figure of a scope, with its source or the cause of its absence.
import type { Readings } from "../data";
import * as show from "../format";
import { usePage } from "../state";
import { explain } from "./notices";

// The page's data has all digits of a count, but only ten of a metric.
const LEAST_ROUNDED_METRIC = 1e10;

export function ReadingList({ title, readings }: { title: string; readings: Readings }) {
  const { labels } = usePage();
  const titleOf = (name: string) => labels[name]?.title ?? name;
  const entries = Object.entries(readings).flatMap(([name, one]) => (one ? [{ name, one }] : []));
  const absent = new Map<string, string[]>();
  for (const { name, one } of entries.filter(({ one }) => one.value === null))
    absent.set(explain(one), [...(absent.get(explain(one)) ?? []), name]);
  const digits = (value?: number | null) =>
    title === "Metrics" && (value ?? 0) >= LEAST_ROUNDED_METRIC
      ? show.scaled(value)
      : Number.isInteger(value)
        ? show.whole(value)
        : show.plain(value);
  return (
    <section class="readings">
      <h3>{title}</h3>
      <table>
        {entries
          .filter(({ one }) => one.value !== null)
          .map(({ name, one }) => (
            <tr data-name={name}>
              <td title={name}>{titleOf(name)}</td>
              <td class="number">
                {show.reading(one, show.isShare(name) ? show.percent : digits)}
              </td>
              <td class="faint">{labels[name]?.unit}</td>
              <td class="faint">{one.source}</td>
            </tr>
          ))}
      </table>
      {[...absent].map(([why, names]) => (
        <details class="faint">
          <summary>
            {names.length} not measured: {why}
          </summary>
          {names.map((name, number) => (
            <span title={name}>
              {number > 0 && ", "}
              {titleOf(name)}
            </span>
          ))}
        </details>
      ))}
    </section>
  );
}
