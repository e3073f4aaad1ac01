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

export function SourceLink({ place, children }: { place: Place; children?: ComponentChildren }) {
  if (!place.file) return null;
  return (
    <a
      href={linkTo({ ...selecting(place), view: "source" })}
      title={place.file}
      tabIndex={-1}
      onClick={(event) => event.stopPropagation()}
    >
      {children ?? show.place(place)}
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

const KEPT_LETTERS = 16;

// Names of one program often begin alike, so one that does not fit loses its middle.
export function Name({ name }: { name: string }) {
  const letters = [...show.brief(name)];
  const cut = letters.length > 1.5 * KEPT_LETTERS ? -KEPT_LETTERS : letters.length;
  return (
    <span class="shortened" aria-label={name}>
      <span>{letters.slice(0, cut).join("")}</span>
      <span>{letters.slice(cut).join("")}</span>
    </span>
  );
}

export function Warnings({ warnings }: { warnings: (string | false | null | undefined)[] }) {
  const texts = warnings.filter(Boolean);
  return texts.length ? (
    <ul class="notes">
      {texts.map((text) => (
        <li>{text}</li>
      ))}
    </ul>
  ) : null;
}
