// The frame of every chart: it fills its width, and saves as SVG.
import type { ScaleContinuousNumeric } from "d3-scale";
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import * as show from "../format";
import { type Key, Legend } from "./notices";

export type Scale = ScaleContinuousNumeric<number, number>;

const STYLES = [
  "fill",
  "fill-opacity",
  "stroke",
  "stroke-width",
  "stroke-dasharray",
  "paint-order",
  "opacity",
  "font-family",
  "font-size",
  "font-weight",
];

// A file has no style sheet, so each element takes its styles along.
function styledCopy(svg: SVGSVGElement): SVGSVGElement {
  const copy = svg.cloneNode(true) as SVGSVGElement;
  const copies = copy.querySelectorAll<SVGElement>("*");
  svg.querySelectorAll("*").forEach((element, i) => {
    const style = getComputedStyle(element);
    for (const name of STYLES) copies[i]?.style.setProperty(name, style.getPropertyValue(name));
  });
  return copy;
}

function shape(name: string, attributes: Record<string, string | number>, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, String(value));
  element.textContent = text;
  return element;
}

const [MARGIN, TITLE_HEIGHT, KEY_HEIGHT] = [12, 36, 18];

// The file gets the title, the legend and the background that the chart has from the page.
function save(figure: HTMLElement, svg: SVGSVGElement, title: string) {
  const { backgroundColor, color, fontFamily } = getComputedStyle(document.body);
  const keys = [...figure.querySelectorAll(".key .swatch")];
  const bottom = TITLE_HEIGHT + svg.clientHeight;
  const width = Math.max(svg.clientWidth, (LETTER_WIDTH + 1) * title.length) + 2 * MARGIN;
  const height = bottom + KEY_HEIGHT * keys.length + 2 * MARGIN;
  const file = shape("svg", { width, height, fill: color, "font-family": fontFamily });
  const chart = shape("g", { transform: `translate(${MARGIN} ${TITLE_HEIGHT})` });
  chart.append(styledCopy(svg));
  file.append(
    shape("rect", { width, height, fill: backgroundColor }),
    shape("text", { x: MARGIN, y: 24, "font-size": 14, "font-weight": "bold" }, title),
    chart,
    ...keys.flatMap((swatch, number) => {
      const y = bottom + KEY_HEIGHT * (number + 1);
      const fill = getComputedStyle(swatch).backgroundColor;
      return [
        shape("rect", { x: MARGIN, y: y - 10, width: 10, height: 10, fill }),
        shape("text", { x: MARGIN + 16, y, "font-size": 12 }, swatch.parentNode?.textContent ?? ""),
      ];
    }),
  );
  const link = document.createElement("a");
  const text = new XMLSerializer().serializeToString(file);
  link.href = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
  link.download = title.toLowerCase().replace(/\W+/g, "-") + ".svg";
  link.click();
}

interface Props {
  title: string;
  height: number | ((width: number) => number);
  tools?: ComponentChildren;
  keys?: Key[];
  events?: JSX.SVGAttributes<SVGSVGElement>;
  children: (width: number) => ComponentChildren;
}

export function Chart({ title, height, tools, keys, events, children }: Props) {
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
        <button
          onClick={() => figure.current && svg.current && save(figure.current, svg.current, title)}
        >
          Save SVG
        </button>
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
      {keys && <Legend keys={keys} />}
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

const ruler = document.createElement("canvas").getContext("2d");
if (ruler) ruler.font = "12px system-ui, sans-serif";

export const textWidth = (text: string) =>
  ruler?.measureText(text).width ?? LETTER_WIDTH * text.length;

const FEWEST_LETTERS = 6;

// It keeps both ends, since names of one program often begin alike.
export function fitted(name: string, width: number): string {
  if (width < LETTER_WIDTH) return "";
  const brief = show.brief(name);
  // The outermost of several namespaces says least.
  const text = textWidth(brief) <= width ? brief : brief.replace(/^\w+::(?=.*::)/, "");
  const whole = textWidth(text);
  if (whole <= width) return text;
  for (let room = Math.floor((text.length * width) / whole); room >= FEWEST_LETTERS; room--) {
    const start = Math.floor(room / 3);
    const shortened = `${text.slice(0, start)}…${text.slice(start + 1 - room)}`;
    if (textWidth(shortened) <= width) return shortened;
  }
  return "";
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
