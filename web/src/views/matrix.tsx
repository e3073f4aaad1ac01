import { scaleLinear } from "d3-scale";
import { useState } from "preact/hooks";
import * as show from "../format";
import { BottomAxis, box, Chart, LeftAxis, pointerIn } from "../parts/chart";
import { Empty } from "../parts/notices";
import { Passages, usePassages } from "../parts/passages";
import { useChoice, usePage } from "../state";

const [LEFT, TOP, BELOW, LEGEND, SHADES] = [56, 8, 42, 110, 8];
const SHADE_NUMBERS = [...Array(SHADES).keys()];

// A cell that is at least this wide holds its figure.
const [ROOMY_CELL, WIDEST_CELL] = [62, 110];

const sideFor = (width: number, cells: number) =>
  Math.max(100, Math.min(width - LEFT - LEGEND, 520, cells * WIDEST_CELL));
const opacityOf = (shade: number) => 0.12 + (0.88 * shade) / (SHADES - 1);

export function Matrix() {
  const { matrix, workers } = usePage().report;
  const [chosen, setChosen] = useChoice("matrix.cell");
  const [pointed, setPointed] = useState<number[]>();
  const pairs = usePassages("matrix").filter(({ table }) => table);
  if (!matrix) {
    return (
      <Empty why="No rank sent anything to another; collectives are not counted here.">
        A job with point-to-point or one-sided calls fills this view, as in{" "}
        <code>fathom run mpirun -n 8 ./solver</code>.
      </Empty>
    );
  }
  const { bytes, ranks_per_block: block } = matrix;
  const mostOfRows = bytes.map((row) => Math.max(...row.map((size) => size ?? 0)));
  const most = Math.max(1, ...mostOfRows);
  const busiest = Math.max(0, mostOfRows.indexOf(most));
  const [from = 0, to = 0] =
    pointed ??
    (chosen
      ? chosen.split("-").map(Number)
      : [busiest, Math.max(0, bytes[busiest]?.indexOf(most) ?? 0)]);
  const sent = bytes[from]?.[to] ?? null;
  // Each shade is for twice as many bytes as the one before.
  const shadeOf = (size: number) => Math.max(0, SHADES - 1 - Math.floor(Math.log2(most / size)));
  const limitOf = (shade: number) => most / 2 ** (SHADES - 1 - shade);
  const lastRank = workers.reduce(
    (last, { rank }) => Math.max(last, rank ?? 0),
    (bytes.length - 1) * block,
  );
  const ranks = (number: number) => {
    const [first, last] = [number * block, Math.min(lastRank, (number + 1) * block - 1)];
    return last > first ? `ranks ${first} to ${last}` : `rank ${first}`;
  };
  const moveTo = (row: number, column: number) => {
    if (bytes[row]?.[column] === undefined) return;
    setPointed(undefined);
    setChosen(`${row}-${column}`);
  };
  const cellAt = (event: MouseEvent): [number, number] => {
    const cell = sideFor((event.currentTarget as Element).clientWidth, bytes.length) / bytes.length;
    const [x, y] = pointerIn(event);
    return [Math.floor((y - TOP) / cell), Math.floor((x - LEFT) / cell)];
  };
  const onPointerMove = (event: PointerEvent) => {
    const [row, column] = cellAt(event);
    setPointed(bytes[row]?.[column] === undefined ? undefined : [row, column]);
  };
  const onPointerLeave = () => setPointed(undefined);
  const onClick = (event: MouseEvent) => moveTo(...cellAt(event));
  const onKeyDown = (event: KeyboardEvent) => {
    const step = (more: string, less: string) => +(event.key === more) - +(event.key === less);
    if (event.key.startsWith("Arrow")) event.preventDefault();
    moveTo(from + step("ArrowDown", "ArrowUp"), to + step("ArrowRight", "ArrowLeft"));
  };
  return (
    <>
      <Chart
        title="Bytes from each rank (down) to each other (across)"
        height={(width) => Math.max(sideFor(width, bytes.length) + BELOW, 20 * SHADES) + TOP}
        events={{ onPointerMove, onPointerLeave, onClick, onKeyDown, tabindex: 0 }}
      >
        {(width) => {
          const side = sideFor(width, bytes.length),
            cell = side / bytes.length;
          const x = scaleLinear([-0.5, bytes.length - 0.5], [LEFT, LEFT + side]);
          const y = scaleLinear([bytes.length - 0.5, -0.5], [TOP + side, TOP]);
          const square = (row: number, column: number) =>
            box(x(column - 0.5), y(row - 0.5), cell, cell);
          const cells = (shade: number) =>
            bytes
              .flatMap((sizes, row) =>
                sizes.map((size, column) =>
                  size && shadeOf(size) === shade ? square(row, column) : "",
                ),
              )
              .join("");
          const axis = {
            ticks: x.ticks(side / 70).filter(Number.isInteger),
            format: (number: number) => String(number * block),
          };
          return (
            <>
              <LeftAxis scale={y} across={x} {...axis} />
              <BottomAxis scale={x} across={y} {...axis} title="to rank" />
              <path class="blank" d={box(LEFT, TOP, side, side)} />
              {SHADE_NUMBERS.filter((shade) => limitOf(shade) >= 1).map((shade) => {
                const top = TOP + 20 * (SHADES - 1 - shade);
                return (
                  <>
                    <path
                      class="bars"
                      fill-opacity={opacityOf(shade)}
                      d={cells(shade) + box(LEFT + side + 12, top, 14, 18)}
                    />
                    <text x={LEFT + side + 31} y={top + 13}>
                      ≤ {show.bytes(Math.floor(limitOf(shade)))}
                    </text>
                  </>
                );
              })}
              {cell >= ROOMY_CELL &&
                bytes.map((sizes, row) =>
                  sizes.map(
                    (size, column) =>
                      size !== null && (
                        <text
                          class={size && shadeOf(size) >= SHADES / 2 ? "inverse" : ""}
                          x={x(column)}
                          y={y(row) + 4}
                          text-anchor="middle"
                        >
                          {show.bytes(size)}
                        </text>
                      ),
                  ),
                )}
              <path class="outline" d={square(from, to)} />
            </>
          );
        }}
      </Chart>
      <p role="status">
        From {ranks(from)} to {ranks(to)}: {sent === null ? "nothing" : `${show.whole(sent)} bytes`}
        .
      </p>
      {block > 1 && (
        <p class="cut">
          Each cell sums {block} × {block} ranks.
        </p>
      )}
      <Passages of={pairs} />
    </>
  );
}
