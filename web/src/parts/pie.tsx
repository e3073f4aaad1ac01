import { arc, pie } from "d3-shape";
import { COLOR_COUNT, colorNumber, OTHER_COLOR } from "../colors";
import type { Place } from "../data";
import * as show from "../format";
import { linkTo, selecting } from "../state";
import { Chart, fitted } from "./chart";

export interface Slice extends Place {
  name: string;
  share: number;
  color: string; // that it gets unless a larger slice has it
}

const RADIUS = 100;

function withOwnColors(slices: Slice[]): Slice[] {
  const wanted = slices.map(({ color }) => color);
  const spare = [...Array(COLOR_COUNT).keys()]
    .map(colorNumber)
    .filter((color) => !wanted.includes(color));
  return slices.map((slice, number) =>
    slice.color !== OTHER_COLOR && wanted.indexOf(slice.color) === number
      ? slice
      : { ...slice, color: spare.shift() ?? OTHER_COLOR },
  );
}

export function Pie({ title, slices }: { title: string; slices: Slice[] }) {
  const named = withOwnColors(slices.filter(({ share }) => share >= 0.005).slice(0, COLOR_COUNT));
  const rest = 1 - named.reduce((sum, { share }) => sum + share, 0);
  const shown = rest < 0.0005 ? named : [...named, { name: "", share: rest, color: OTHER_COLOR }];
  const angles = pie<Slice>()
    .sort(null)
    .value(({ share }) => share)(shown);
  return (
    <Chart title={title} height={2 * RADIUS + 16}>
      {(width) => {
        const radius = Math.min(RADIUS, width / 5);
        const left = 2 * radius + 20;
        return angles.map((angle, number) => {
          const { name, share, color } = angle.data;
          const y = RADIUS + 12 + 21 * (number - (shown.length - 1) / 2);
          const shape = arc()({ ...angle, innerRadius: radius / 2, outerRadius: radius }) ?? "";
          return (
            <a
              href={linkTo({ ...selecting(angle.data), "profile.table": "", view: "profile" })}
              data-slice={name}
            >
              <title>{name}</title>
              <path
                class="slice"
                d={shape}
                style={{ fill: color }}
                transform={`translate(${radius} ${RADIUS + 8})`}
              />
              <rect x={left} y={y - 10} width={11} height={11} rx={2} style={{ fill: color }} />
              <text x={left + 62} y={y} text-anchor="end">
                {show.percent(share)}
              </text>
              <text x={left + 70} y={y}>
                {fitted(name || "the rest", width - left - 70)}
              </text>
            </a>
          );
        });
      }}
    </Chart>
  );
}
