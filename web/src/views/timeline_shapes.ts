// The visible part of a trace as a few paths. What falls on one pixel is drawn once.
import { colorOfClass } from "../colors";
import type { Timeline } from "../data";
import * as show from "../format";
import { box, type Scale } from "../parts/chart";

export interface Window {
  x: Scale;
  firstLane: number;
  laneCount: number;
  laneHeight: number;
}

export const MOST_ARROWS = 1500;
const DEEPEST = 3;
const MOST_TOLD = 4; // messages of one call

function spanOf({ x }: Window, start: number, end: number): [number, number] | undefined {
  const [left = 0, right = 0] = x.range();
  const from = Math.max(left, x(start)),
    to = Math.min(right, x(end));
  return from <= to ? [from, Math.max(to, from + 1)] : undefined;
}

// Inner calls are narrower than those around them. Gives the paths by depth and colour.
export function callShapes(timeline: Timeline, window: Window, isChosen: boolean[]) {
  const shapes = new Map<string, { depth: number; color: string; path: string }>();
  const colors = timeline.names.map((name) => colorOfClass(name.class));
  const [from = 0, to = 0] = window.x.domain();
  let chosen = "";
  timeline.lanes
    .slice(window.firstLane, window.firstLane + window.laneCount)
    .forEach((lane, row) => {
      const drawnTo: number[] = [];
      for (let i = 0; i < lane.start.length && (lane.start[i] ?? 0) <= to; i++) {
        const end = lane.end[i] ?? 0,
          depth = Math.min(DEEPEST, lane.depth[i] ?? 0);
        const span = end >= from && spanOf(window, lane.start[i] ?? 0, end);
        if (!span || span[1] < (drawnTo[depth] ?? 0) + 1) continue;
        drawnTo[depth] = span[1];
        const inset = (depth * window.laneHeight) / 8,
          name = lane.name[i] ?? 0;
        const path = box(
          span[0],
          row * window.laneHeight + inset,
          span[1] - span[0],
          window.laneHeight - inset - 2,
        );
        const color = colors[name] ?? "";
        const shape = shapes.get(`${depth}${color}`) ?? { depth, color, path: "" };
        shapes.set(`${depth}${color}`, shape);
        shape.path += path;
        if (isChosen[name]) chosen += path;
      }
    });
  return { shapes: [...shapes.values()].sort((a, b) => a.depth - b.depth), chosen };
}

export function waitShapes({ waits }: Timeline, window: Window): string {
  const drawnTo: number[] = [];
  return waits.lane
    .map((lane, i) => {
      const row = lane - window.firstLane;
      const span =
        row >= 0 &&
        row < window.laneCount &&
        spanOf(window, waits.start[i] ?? 0, waits.end[i] ?? 0);
      if (!span || Math.abs(span[1] - (drawnTo[row] ?? 0)) < 1) return "";
      drawnTo[row] = span[1];
      return box(span[0], (row + 1) * window.laneHeight - 5, span[1] - span[0], 3);
    })
    .join("");
}

export function messageShapes({ messages }: Timeline, window: Window): string[] {
  const [from = 0, to = 0] = window.x.domain();
  const rowOf = (lane = 0) => lane - window.firstLane;
  const isShown = (row: number) => row >= 0 && row < window.laneCount;
  const at = (seconds: number, row: number) =>
    `${window.x(seconds).toFixed(1)} ${(row + 0.5) * window.laneHeight}`;
  const arrows: string[] = [];
  for (let i = 0; i < messages.sent.length && arrows.length <= MOST_ARROWS; i++) {
    const sent = messages.sent[i] ?? 0,
      received = messages.received[i] ?? 0;
    const sender = rowOf(messages.from[i]),
      receiver = rowOf(messages.to[i]);
    if (received >= from && sent <= to && (isShown(sender) || isShown(receiver)))
      arrows.push(`M${at(sent, sender)}L${at(received, receiver)}m-1.5 -1.5h3v3h-3z`);
  }
  return arrows;
}

function messagesOf({ lanes, messages }: Timeline, lane: number, start = 0, end = 0): string[] {
  const holds = (seconds = -1) => start <= seconds && seconds <= end;
  const told = messages.bytes.flatMap((bytes, i) => {
    const [from = 0, to = 0] = [messages.from[i], messages.to[i]];
    if (from === lane && holds(messages.sent[i]))
      return `${show.bytes(bytes)} to ${lanes[to]?.title}`;
    return to === lane && holds(messages.received[i])
      ? `${show.bytes(bytes)} from ${lanes[from]?.title}`
      : [];
  });
  return told.length > MOST_TOLD
    ? [...told.slice(0, MOST_TOLD), `${told.length - MOST_TOLD} more messages`]
    : told;
}

// The innermost call at a moment, with its messages and the wait that it is in.
export function callAt(timeline: Timeline, number: number, seconds: number, slack: number) {
  const { lanes, names, waits } = timeline;
  const lane = lanes[number];
  const holds = (start = 0, end = 0) => start - slack <= seconds && seconds <= end + slack;
  const index = lane?.start.findLastIndex((start, i) => holds(start, lane.end[i])) ?? -1;
  const name = names[lane?.name[index] ?? -1];
  const wait = waits.lane.findIndex(
    (other, i) => other === number && holds(waits.start[i], waits.end[i]),
  );
  return (
    lane &&
    name && {
      ...name,
      lane: lane.title,
      wait: waits.kind[wait],
      messages: messagesOf(timeline, number, lane.start[index], lane.end[index]),
      seconds: (lane.end[index] ?? 0) - (lane.start[index] ?? 0),
    }
  );
}
