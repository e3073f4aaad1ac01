// The visible part of a trace as a few paths. What falls on one pixel is drawn once, in the
// colour that has most of its time.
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
const LEAST_HEIGHT = 0.3; // of a pixel with any call, as a share of its lane
const OUTLINE_GAP = 4; // closer outlines would hide the calls
const MOST_TOLD = 4; // messages of one call

function spanOf({ x }: Window, start: number, end: number): [number, number] | undefined {
  const [left = 0, right = 0] = x.range();
  const from = Math.max(left, x(start)),
    to = Math.min(right, x(end));
  return from <= to ? [from, Math.max(to, from + 1)] : undefined;
}

type Draw = (color: string, left: number, width: number, height: number) => void;

// Takes the calls of one lane and depth from left to right. A pixel that they fill only in part is
// drawn as much lower.
function pixelPainter(draw: Draw) {
  const widths = new Map<string, number>();
  let pixel = -1;
  const finish = () => {
    let [color, most, all] = ["", -1, 0];
    for (const [each, width] of widths) {
      all += width;
      if (width > most) [color, most] = [each, width];
    }
    if (color) draw(color, pixel, 1, Math.max(LEAST_HEIGHT, Math.min(1, all)));
    widths.clear();
  };
  const addTo = (at: number, color: string, width: number) => {
    if (at !== pixel) finish();
    pixel = at;
    widths.set(color, (widths.get(color) ?? 0) + width);
  };
  const add = (color: string, from: number, to: number) => {
    const [first, last] = [Math.floor(from), Math.floor(to)];
    addTo(first, color, Math.min(to, first + 1) - from);
    if (last > first + 1) draw(color, first + 1, last - first - 1, 1);
    if (last > first) addTo(last, color, to - last);
  };
  return { add, finish };
}

// Inner calls are lower than those around them. Gives the paths by depth and colour.
export function callShapes(timeline: Timeline, window: Window, isChosen: boolean[]) {
  const { x, firstLane, laneCount, laneHeight } = window;
  const shapes = new Map<string, { depth: number; color: string; path: string }>();
  const colors = timeline.names.map((name) => colorOfClass(name.class));
  const [from = 0, to = 0] = x.domain();
  let chosen = "";
  timeline.lanes.slice(firstLane, firstLane + laneCount).forEach((lane, row) => {
    const boxAt = (depth: number, left: number, width: number, share: number) => {
      const height = share * (laneHeight * (1 - depth / 8) - 2);
      return box(left, (row + 1) * laneHeight - 2 - height, width, height);
    };
    const painters = [...Array(DEEPEST + 1).keys()].map((depth) =>
      pixelPainter((color, left, width, share) => {
        const shape = shapes.get(`${depth}${color}`) ?? { depth, color, path: "" };
        shapes.set(`${depth}${color}`, shape);
        shape.path += boxAt(depth, left, width, share);
      }),
    );
    let outlinedTo = 0;
    for (let i = 0; i < lane.start.length && (lane.start[i] ?? 0) <= to; i++) {
      const [end, name] = [lane.end[i] ?? 0, lane.name[i] ?? 0];
      if (end < from) continue;
      const [left, right] = [x(Math.max(from, lane.start[i] ?? 0)), x(Math.min(to, end))];
      const depth = Math.min(DEEPEST, lane.depth[i] ?? 0);
      painters[depth]?.add(colors[name] ?? "", left, right);
      if (!isChosen[name] || right < outlinedTo + OUTLINE_GAP) continue;
      chosen += boxAt(depth, left, Math.max(1, right - left), 1);
      outlinedTo = right;
    }
    for (const painter of painters) painter.finish();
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
