// The views that consist of the report's tables.
import { Empty } from "../parts/notices";
import { Passages, usePassages } from "../parts/passages";

export function Regions() {
  const passages = usePassages("regions");
  if (passages.length) return <Passages of={passages} />;
  return (
    <Empty why="The program marked no regions.">
      <code>fathom run</code> measures the code between <code>fathom_begin</code> and{" "}
      <code>fathom_end</code>.
    </Empty>
  );
}

export function Run() {
  return <Passages of={usePassages("processes", "placement", "settings")} />;
}
