import { scaleLinear } from "d3-scale";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { colorOfClass } from "../colors";
import type { Timeline as Trace } from "../data";
import * as show from "../format";
import {
  BottomAxis,
  box,
  Chart,
  fittedEnd,
  LETTER_WIDTH,
  pointerIn,
  type Scale,
} from "../parts/chart";
import { Empty, type Key } from "../parts/notices";
import { choose, isAtChosenLine, selecting, useChoice, usePage } from "../state";
import { callAt, callShapes, messageShapes, MOST_ARROWS, waitShapes } from "./timeline_shapes";

const [RIGHT, MOST_LANES, SHORTEST_SECONDS] = [24, 32, 1e-7];

function useZoom(seconds: number) {
  const { choices } = usePage();
  const clamped = (from: number, to: number): [number, number] => {
    const length = Math.min(seconds, Math.max(SHORTEST_SECONDS, to - from || seconds));
    const start = Math.max(0, Math.min(from || 0, seconds - length));
    return [start, start + length];
  };
  // Browsers limit how often the URL may change, so a span reaches it only after a pause.
  const [moving, setSpan] = useState<[number, number]>();
  const [from, to] =
    moving ?? clamped(Number(choices["timeline.from"]), Number(choices["timeline.to"]));
  useEffect(() => {
    if (!moving) return;
    const whole = to - from >= seconds;
    const timer = setTimeout(() => {
      choose({
        "timeline.from": whole ? "" : String(from),
        "timeline.to": whole ? "" : String(to),
      });
      setSpan(undefined);
    }, 300);
    return () => clearTimeout(timer);
  }, [moving]);
  return {
    from,
    to,
    zoom: (factor: number, at = (from + to) / 2) =>
      setSpan(clamped(at - (at - from) * factor, at + (to - at) * factor)),
    pan: (share: number) => setSpan(clamped(from + share * (to - from), to + share * (to - from))),
  };
}

interface LanesProps {
  trace: Trace;
  x: Scale;
  firstLane: number;
  laneCount: number;
  laneHeight: number;
}

function Lanes({ trace, ...window }: LanesProps) {
  const { choices } = usePage();
  const { x, firstLane, laneCount, laneHeight } = window;
  const { calls, waits, arrows } = useMemo(
    () => ({
      calls: callShapes(
        trace,
        window,
        trace.names.map((call) =>
          call.line && choices.line ? isAtChosenLine(choices, call) : call.name === choices.name,
        ),
      ),
      waits: waitShapes(trace, window),
      arrows: messageShapes(trace, window),
    }),
    [...x.domain(), ...x.range(), firstLane, choices.name, choices.file, choices.line],
  );
  const [left = 0, right = 0] = x.range();
  const y = scaleLinear([0, 1], [laneCount * laneHeight, 0]);
  const tick = x.tickFormat((right - left) / 110);
  return (
    <>
      <BottomAxis scale={x} across={y} format={(seconds) => `${tick(seconds)} s`} />
      {trace.lanes.slice(firstLane, firstLane + laneCount).map(({ title }, row) => (
        <text x={0} y={(row + 0.5) * laneHeight + 3}>
          {fittedEnd(title, left)}
        </text>
      ))}
      <clipPath id="lanes">
        <path d={box(left, 0, right - left, y(0))} />
      </clipPath>
      {calls.shapes.map(({ color, path }) => (
        <path class="calls" d={path} style={{ fill: color }} />
      ))}
      <path class="outline" d={calls.chosen} />
      <path class="waits" d={waits} />
      {arrows.length > MOST_ARROWS ? (
        <text x={left} y={y(0) + 34}>
          Zoom in to see the messages.
        </text>
      ) : (
        <g clip-path="url(#lanes)">
          <path class="halo" d={arrows.join("")} />
          <path class="messages" d={arrows.join("")} data-count={arrows.length} />
        </g>
      )}
    </>
  );
}

function keysOf({ lanes, names, waits }: Trace): Key[] {
  const drawn = new Set(lanes.flatMap((lane) => lane.name));
  const classes = new Set(names.filter((_, i) => drawn.has(i)).map((name) => name.class));
  const keys = [...classes].map((name): Key => [name, colorOfClass(name)]);
  return waits.lane.length ? [...keys, ["underlined: waiting for another", "var(--text)"]] : keys;
}

function Explorer({ trace }: { trace: Trace }) {
  const { from, to, zoom, pan } = useZoom(trace.seconds);
  const [lane, setFirstLane] = useChoice("timeline.lane");
  const [pointed, setPointed] = useState<ReturnType<typeof callAt>>();
  const dragged = useRef(0);
  const laneCount = Math.min(MOST_LANES, trace.lanes.length);
  const firstLane = Math.max(0, Math.min(Number(lane) || 0, trace.lanes.length - laneCount));
  const laneHeight = Math.max(15, Math.min(64, Math.floor(480 / laneCount)));
  const titleWidth = LETTER_WIDTH * (2 + Math.max(...trace.lanes.map(({ title }) => title.length)));
  const leftFor = (width: number) => Math.min(titleWidth, width / 4);
  const scaleFor = (width: number) => scaleLinear([from, to], [leftFor(width), width - RIGHT]);
  const keys = useMemo(() => keysOf(trace), []);
  const widthOf = (event: Event) => (event.currentTarget as Element).clientWidth;
  const acrossOf = (event: Event) => widthOf(event) - leftFor(widthOf(event)) - RIGHT;
  const callUnder = (event: MouseEvent) => {
    const [x, y] = pointerIn(event);
    const seconds = scaleFor(widthOf(event)).invert(x);
    return callAt(
      trace,
      firstLane + Math.floor(y / laneHeight),
      seconds,
      (to - from) / acrossOf(event),
    );
  };
  const scroll = (lanes: number) =>
    setFirstLane(Math.max(0, Math.min(firstLane + lanes, trace.lanes.length - laneCount)));
  const events = {
    tabindex: 0,
    onWheel: (event: WheelEvent) => {
      event.preventDefault();
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(event.deltaX / widthOf(event));
      else zoom(1.003 ** event.deltaY, scaleFor(widthOf(event)).invert(pointerIn(event)[0]));
    },
    onPointerDown: () => (dragged.current = 0),
    onPointerMove: (event: PointerEvent) => {
      dragged.current += Math.abs(event.movementX);
      if (event.buttons) pan(-event.movementX / acrossOf(event));
      else setPointed(callUnder(event));
    },
    // A tap has had no move before it.
    onClick: (event: MouseEvent) => {
      if (dragged.current >= 3) return;
      const call = callUnder(event);
      setPointed(call);
      choose(selecting(call ?? {}));
    },
    onKeyDown: (event: KeyboardEvent) => {
      const action = {
        "+": () => zoom(0.5),
        "=": () => zoom(0.5),
        "-": () => zoom(2),
        ArrowLeft: () => pan(-0.2),
        ArrowRight: () => pan(0.2),
        ArrowUp: () => scroll(-8),
        ArrowDown: () => scroll(8),
      }[event.key];
      if (action) event.preventDefault();
      action?.();
    },
  };
  const tools = (
    <>
      {trace.lanes.length > laneCount && (
        <input
          type="range"
          aria-label="First lane"
          max={trace.lanes.length - laneCount}
          value={firstLane}
          onInput={(e) => setFirstLane(e.currentTarget.valueAsNumber)}
        />
      )}
      <button aria-label="Zoom in" onClick={() => zoom(0.5)}>
        +
      </button>
      <button aria-label="Zoom out" onClick={() => zoom(2)}>
        −
      </button>
      <button onClick={() => zoom(1e12)}>All</button>
    </>
  );
  return (
    <>
      <Chart
        title="Timeline"
        height={laneCount * laneHeight + 40}
        tools={tools}
        keys={keys}
        events={events}
      >
        {(width) => (
          <Lanes
            trace={trace}
            x={scaleFor(width)}
            firstLane={firstLane}
            laneCount={laneCount}
            laneHeight={laneHeight}
          />
        )}
      </Chart>
      <p role="status">
        {pointed
          ? [
              pointed.lane,
              [pointed.name, show.place(pointed) || (pointed.function && `in ${pointed.function}`)]
                .filter(Boolean)
                .join(" "),
              show.duration(pointed.seconds),
              pointed.wait?.replaceAll("_", " "),
              ...pointed.messages,
            ]
              .filter(Boolean)
              .join(" · ")
          : "The wheel zooms, dragging pans, and a click selects."}
      </p>
    </>
  );
}

export function Timeline() {
  const { timeline } = usePage();
  if (timeline?.lanes.length) return <Explorer trace={timeline} />;
  return (
    <Empty why="The profile holds no trace.">
      <code>fathom run --trace</code> records the regions and the parallel operations of a run.
    </Empty>
  );
}
