import { useMemo } from "preact/hooks";
import type { UnevenLine } from "../data";
import * as show from "../format";
import { Distribution } from "../parts/distribution";
import { Empty } from "../parts/notices";
import { placeOf, type Row } from "../parts/rows";
import { column, Table, useShownRow } from "../parts/table";
import { linkTo, usePage } from "../state";

const MOST_NAMED = 12;
const NOTABLE_PREEMPTED_SHARE = 0.05;

function Preemption() {
  const { workers } = usePage().report;
  const most = (key: "seconds" | "preempted_seconds") =>
    workers.reduce((found, worker) => Math.max(found, worker[key] ?? 0), 0);
  if (most("preempted_seconds") <= NOTABLE_PREEMPTED_SHARE * most("seconds")) return null;
  return (
    <p>
      Waits include those for partners that were preempted, for up to{" "}
      {show.duration(most("preempted_seconds"))} each. Load balance leaves that time out.
    </p>
  );
}

function Chosen({ row: { name, note, item } }: { row: Row<UnevenLine> }) {
  const of = item.among === "ranks" ? "rank" : "thread";
  const members = item.late ?? [];
  const waitsMost = item.distribution?.indexOf(item.most_seconds) ?? -1;
  const isTraced = usePage().timeline;
  const late =
    members.slice(0, MOST_NAMED).join(", ") +
    (members.length > MOST_NAMED ? ` and ${members.length - MOST_NAMED} more` : "");
  return (
    <section>
      {item.distribution ? (
        <Distribution of={of} seconds={item.distribution} late={members} />
      ) : (
        <Empty why="So large a run has distributions only for its worst lines." />
      )}
      <p>
        <b>{name}</b>
        {[note, show.place(item)].map((part) => part && ` ${part}`)}: least{" "}
        {show.duration(item.least_seconds)}, mean {show.duration(item.mean_seconds)}, most{" "}
        {show.duration(item.most_seconds)}.
      </p>
      {late && (
        <p>
          <span class="late">▼</span> Late: {members.length > 1 ? `${of}s` : of} {late}.{" "}
          {item.waits ? "The others wait here for them." : "They spend longest here."}
        </p>
      )}
      {item.late && !late && item.waits && (
        <p>
          {waitsMost >= 0 && `Waiting most: ${of} ${waitsMost}. `}
          These times do not tell who was late.{" "}
          {isTraced ? (
            <a href={linkTo({ view: "timeline" })}>The timeline</a>
          ) : (
            <code>fathom run --trace</code>
          )}{" "}
          does.
        </p>
      )}
      {item.waits && <Preemption />}
    </section>
  );
}

export function Balance() {
  const { report } = usePage();
  const rows = useMemo(
    () =>
      report.uneven_lines.map((item): Row<UnevenLine> => ({
        ...placeOf(item),
        name: item.operation ?? item.function ?? "",
        note: [
          item.operation && item.function && `in ${item.function}`,
          item.rank !== null && `in rank ${item.rank}`,
        ]
          .filter(Boolean)
          .join(", "),
        within: item.function,
        item,
      })),
    [],
  );
  const chosen = useShownRow("balance", rows);
  if (!chosen && report.workers.length > 1)
    return <Empty why="No line takes noticeably longer on some ranks or threads than on others." />;
  if (!chosen) {
    return (
      <Empty why="The run had one thread, so there is nothing to balance.">
        Measure a parallel one, as in <code>fathom run mpirun -n 8 ./solver</code>.
      </Empty>
    );
  }
  const gain = column("Could win, s", (row: UnevenLine) => row.gain_seconds, show.seconds);
  const worst = rows[0]?.item.gain_seconds ?? 1;
  return (
    <div class="halves">
      <Table
        id="balance"
        shownRow={chosen}
        title="Uneven lines"
        rows={rows}
        columns={[{ ...gain, share: (row) => row.gain_seconds / worst }]}
      />
      <Chosen row={chosen} />
    </div>
  );
}
