// The frame of every chart: it fills its width, and saves as SVG.
import type { ScaleContinuousNumeric } from "d3-scale";
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

export type Scale = ScaleContinuousNumeric<number, number>;

const STYLES = [
  "fill",
  "fill-opacity",
  "stroke",
  "stroke-width",
  "stroke-dasharray",
  "opacity",
  "font-family",
  "font-size",
  "font-weight",
];

// A file has no style sheet, so each element takes its styles along.
function save(svg: SVGSVGElement, title: string) {
  const copy = svg.cloneNode(true) as SVGSVGElement;
  const copies = copy.querySelectorAll<SVGElement>("*");
  svg.querySelectorAll("*").forEach((element, i) => {
    const style = getComputedStyle(element);
    for (const name of STYLES) copies[i]?.style.setProperty(name, style.getPropertyValue(name));
  });
  copy.style.background = getComputedStyle(document.body).backgroundColor;
  const link = document.createElement("a");
  const text = new XMLSerializer().serializeToString(copy);
  link.href = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
  link.download = title.toLowerCase().replace(/\W+/g, "-") + ".svg";
  link.click();
}

interface Props {
  title: string;
  height: number | ((width: number) => number);
  tools?: ComponentChildren;
  events?: JSX.SVGAttributes<SVGSVGElement>;
  children: (width: number) => ComponentChildren;
}

export function Chart({ title, height, tools, events, children }: Props) {
  const figure = useRef<HTMLElement>(null);
  const svg = useRef<SVGSVGElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const measure = () => setWidth(figure.current?.clientWidth ?? 0);
    const observer = new ResizeObserver(() => requestAnimationFrame(measure));
    measure();
    if (figure.current) observer.observe(figure.current);
    return () => observer.disconnect();
  }, []);
  return (
    <figure ref={figure}>
      <figcaption class="bar">
        <h3>{title}</h3>
        {tools}
        <button onClick={() => svg.current && save(svg.current, title)}>Save SVG</button>
      </figcaption>
      <svg
        ref={svg}
        role="group"
        aria-label={title}
        width={width}
        height={typeof height === "number" ? height : height(width)}
        {...events}
      >
        {width > 0 && children(width)}
      </svg>
    </figure>
  );
}

interface AxisProps {
  scale: Scale;
  across: Scale; // the other axis
  format: (value: number) => string;
  ticks?: number[];
  title?: string;
}

export function BottomAxis({ scale, across, format, ticks, title }: AxisProps) {
  const [left = 0, right = 0] = scale.range();
  const [bottom = 0, top = 0] = across.range();
  return (
    <g class="axis" text-anchor="middle">
      {(ticks ?? scale.ticks((right - left) / 110)).map((tick) => (
        <>
          <line x1={scale(tick)} x2={scale(tick)} y1={top} y2={bottom + 4} />
          <text x={scale(tick)} y={bottom + 17}>
            {format(tick)}
          </text>
        </>
      ))}
      <text x={(left + right) / 2} y={bottom + 34}>
        {title}
      </text>
    </g>
  );
}

export function LeftAxis({ scale, across, format, ticks }: AxisProps) {
  const [left = 0, right = 0] = across.range();
  return (
    <g class="axis" text-anchor="end">
      {(ticks ?? scale.ticks(5)).map((tick) => (
        <>
          <line x1={left - 4} x2={right} y1={scale(tick)} y2={scale(tick)} />
          <text x={left - 7} y={scale(tick) + 4}>
            {format(tick)}
          </text>
        </>
      ))}
    </g>
  );
}

// Thousands of rectangles are far cheaper as one path.
export function box(x: number, y: number, width: number, height: number): string {
  return (
    `M${x.toFixed(1)} ${y.toFixed(1)}h${width.toFixed(1)}v${height.toFixed(1)}` +
    `h${(-width).toFixed(1)}z`
  );
}

export const LETTER_WIDTH = 7;

export function fitted(text: string, width: number): string {
  const room = Math.floor(width / LETTER_WIDTH);
  return text.length <= room ? text : room < 3 ? "" : text.slice(0, room - 1) + "…";
}

// For names that differ in their ends.
export function fittedEnd(text: string, width: number): string {
  const room = Math.max(2, Math.floor(width / LETTER_WIDTH));
  return text.length <= room ? text : "…" + text.slice(1 - room);
}

export function pointerIn(event: MouseEvent): [number, number] {
  const corner = (event.currentTarget as Element).getBoundingClientRect();
  return [event.clientX - corner.left, event.clientY - corner.top];
}
