// Short texts that stand beside the data, or in its place.
import type { ComponentChildren } from "preact";
import type { Absence, Place } from "../data";
import * as show from "../format";
import { linkTo, selecting } from "../state";

export function Empty({ why, children }: { why: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <p>{why}</p>
      {children && <p>{children}</p>}
    </div>
  );
}

export function explain({ reason, remedy }: Partial<Absence>): string {
  return [reason, remedy].filter(Boolean).join("; ");
}

export function NoSamples({ reason }: Absence) {
  return (
    <Empty why={`There is no time by function: ${reason ?? "nothing was sampled"}.`}>
      A longer run, or a higher <code>fathom run --sample-rate</code>, would fill this view.
    </Empty>
  );
}

export function SourceLink({ place }: { place: Place }) {
  if (!place.file) return null;
  return (
    <a
      href={linkTo({ ...selecting(place), view: "source" })}
      title={place.file}
      tabIndex={-1}
      onClick={(event) => event.stopPropagation()}
    >
      {show.place(place)}
    </a>
  );
}

export function Swatch({ color }: { color: string }) {
  return <span class="swatch" style={{ background: color }} />;
}

export type Key = [title: string, color: string];

export function Legend({ keys }: { keys: Key[] }) {
  return (
    <p>
      {keys.map(([title, color]) => (
        <span class="key">
          <Swatch color={color} />
          {title}
        </span>
      ))}
    </p>
  );
}
