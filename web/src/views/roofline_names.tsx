// Names the dots of the roofline. Each name takes the nearest free place around its dot, with a
// line to the dot if that is far. Where the chart has no room for it, the dot gets its number.
import { fitted, textWidth } from "../parts/chart";

export interface Box {
  x: number; // of its middle
  y: number;
  width: number;
  height: number;
}

export interface Named {
  x: number;
  y: number;
  name: string;
  number: number;
}

const [LINE_HEIGHT, DOT_SIZE, WIDEST_NAME, MOST_NAMED] = [14, 14, 250, 100];
const DISTANCES = [9, 23, 38, 53, 68, 83, 100, 120, 145, 170];
// In twelfths of a turn, clockwise from the right.
const DIRECTIONS = [3, 9, 0, 6, 1, 2, 11, 10, 5, 4, 7, 8].map((turn) => (turn * Math.PI) / 6);

export const overlap = (a: Box, b: Box) =>
  2 * Math.abs(a.x - b.x) < a.width + b.width && 2 * Math.abs(a.y - b.y) < a.height + b.height;
const holds = (outer: Box, inner: Box) =>
  2 * Math.abs(outer.x - inner.x) <= outer.width - inner.width &&
  2 * Math.abs(outer.y - inner.y) <= outer.height - inner.height;

function placeBeside(dot: Named, text: string, frame: Box, taken: Box[]) {
  // The selected one is bold, and so a little wider.
  const width = 1.15 * textWidth(text) + 4;
  for (const distance of DISTANCES) {
    for (const angle of DIRECTIONS) {
      const [across, down] = [Math.cos(angle), Math.sin(angle)];
      const end = { x: dot.x + distance * across, y: dot.y + distance * down };
      const side = Math.abs(across) < 0.1 ? 0 : Math.sign(across);
      const x = end.x + (side * width) / 2;
      const box = { x, y: end.y + (down * LINE_HEIGHT) / 2, width, height: LINE_HEIGHT };
      if (holds(frame, box) && !taken.some((other) => overlap(box, other)))
        return { text, box, end, side, isFar: distance > DOT_SIZE };
    }
  }
}

interface Props {
  dots: Named[]; // the selected one first
  frame: Box;
  obstacles: Box[];
}

export function Names({ dots, frame, obstacles }: Props) {
  const taken = [
    ...obstacles,
    ...dots.map(({ x, y }) => ({ x, y, width: DOT_SIZE, height: DOT_SIZE })),
  ];
  const labels = dots.slice(0, MOST_NAMED).flatMap((dot) => {
    const name = fitted(dot.name, Math.min(WIDEST_NAME, frame.width / 2));
    const label =
      placeBeside(dot, name, frame, taken) ?? placeBeside(dot, String(dot.number), frame, taken);
    if (label) taken.push(label.box);
    return label ? [{ ...label, dot }] : [];
  });
  return (
    <g class="names">
      {labels.map(
        ({ dot, end, isFar }) => isFar && <line x1={dot.x} y1={dot.y} x2={end.x} y2={end.y} />,
      )}
      {labels.map(({ dot, text, box, end, side }) => (
        <text
          x={end.x + 2 * side}
          y={box.y + 4}
          text-anchor={side < 0 ? "end" : side ? "start" : "middle"}
          font-weight={dot === dots[0] ? "bold" : undefined}
        >
          {text}
        </text>
      ))}
    </g>
  );
}
