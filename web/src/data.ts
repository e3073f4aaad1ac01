// What `fathom view` puts in the page. `report` is `fathom report --json`, less what is not shown.

export interface Marks {
  estimate?: boolean;
  partial?: boolean;
  translated?: boolean;
}

export interface Reading extends Marks {
  value: number | null;
  source?: string;
  reason?: string;
  remedy?: string;
}

export type Readings = Partial<Record<string, Reading>>;
export type Maybe = number | null;

export interface Place {
  name?: string | null;
  file?: string | null;
  line?: Maybe;
}

export interface Figures {
  counts: Readings;
  metrics: Readings;
}

// A count or metric that a table of code shows.
export interface FigureColumn {
  name: string;
  heading: string;
  among: keyof Figures;
}

export interface Sampled extends Place {
  self_seconds: Maybe;
  total_seconds: Maybe;
  self_off_cpu_seconds: Maybe;
  total_off_cpu_seconds: Maybe;
  module: string | null;
}

export interface Code extends Sampled, Figures {
  spin_waiting: boolean;
}

export interface TreeNode {
  id: number;
  parent: Maybe;
  depth: number;
  name: string;
}

export type Call = Sampled & TreeNode;

export interface Timed extends Place {
  class: string | null;
  seconds: number;
  share: Maybe;
  calls: Maybe;
  bytes: Maybe;
  least_seconds: Maybe;
  mean_seconds: Maybe;
  most_seconds: Maybe;
  seconds_by_rank: Maybe[] | null;
  seconds_by_thread: Maybe[] | null;
}

export type Activity = Timed & { name: string; sites: number[] };
export type Site = Timed & { operation: string; function: string | null };
export type Operation = Timed & TreeNode & { self_seconds: number };

export interface Finding extends Place {
  kind: string;
  message: string;
  advice: string | null;
  function: string | null;
  cause_file: string | null;
  cause_line: Maybe;
  seconds: number;
}

export interface UnevenLine extends Place {
  operation: string | null;
  function: string | null;
  gain_seconds: number;
  waits: boolean;
  among: string;
  rank: Maybe;
  late: number[];
  least_seconds: number;
  mean_seconds: number;
  most_seconds: number;
  distribution: Maybe[] | null;
}

export interface Region extends Place, Figures {
  label: string;
  end_line: Maybe;
  calls: number;
  wall_seconds: number;
  exclusive_seconds: number;
  cpu_seconds: Maybe;
  cpu_reason?: string | null;
  mean_seconds: Maybe;
  stddev_seconds: Maybe;
  min_seconds: Maybe;
  max_seconds: Maybe;
  open: boolean;
  short: boolean;
  overhead_percent: Maybe;
}

export interface Stretch extends Figures {
  kind?: string;
  start_seconds: number;
  end_seconds: number;
  relative_speed: Maybe;
  functions: { name: string; cpu_seconds: number }[];
}

export interface Absence {
  reason: string | null;
  remedy?: string | null;
}

export interface Channel extends Absence, Marks {
  socket: number;
  channel: number;
  read_bytes_per_second: Maybe;
  write_bytes_per_second: Maybe;
  total_bytes_per_second: Maybe;
}

export interface Traffic extends Absence {
  host: string;
  controllers: string | null;
  verdict: string | null;
  notes: string[];
  channels: Channel[];
  background: { most_channel_bytes_per_second: number } | null;
}

export interface RooflinePoint extends Place, Marks {
  kind: string;
  name: string;
  seconds: Maybe;
  precision: string | null;
  bytes_of: string | null;
  levels: { level: string; source: string; estimate: boolean; flops_per_byte: Maybe }[];
  level: string | null;
  flops_per_byte: Maybe;
  flops_per_second: Maybe;
  percent_of_peak: Maybe;
  bound: string | null;
  most_speedup: Maybe;
}

export interface Roofline extends Absence {
  points: RooflinePoint[];
  roofs: {
    flops_per_second: { precision: string; vector_bits: number; per_busy_core: number }[];
    bytes_per_second: { level: string; per_busy_core: number }[];
  } | null;
}

export interface Report extends Figures {
  command: string[];
  started_unix: Maybe;
  exit_status: Maybe;
  signal: Maybe;
  complete: boolean;
  translated: boolean;
  wall_seconds: Maybe;
  cpu_seconds: Maybe;
  resources: Readings;
  hosts: { name: string; cpu: string | null }[];
  sampling: Absence;
  notes: { message: string; remedy: string | null; program: string | null; pid: Maybe }[];
  findings: Finding[];
  regions: Region[];
  columns: { functions: FigureColumn[]; source: FigureColumn[] };
  functions: Code[];
  lines: (Place & Figures & { self_seconds: Maybe })[];
  call_tree: Call[];
  workers: { rank: Maybe; thread: number; seconds: Maybe; preempted_seconds: Maybe }[];
  sites: Site[];
  classes: Activity[];
  activities: Activity[];
  operation_tree: Operation[];
  uneven_lines: UnevenLine[];
  matrix: { ranks_per_block: number; bytes: number[][] } | null;
  roofline: Roofline;
  memory: Traffic[];
  phases: Stretch[];
  series: Stretch[];
}

// Lists of one length are the columns of a table. Times are seconds from the trace's start.
export interface Timeline {
  seconds: number;
  names: (Place & { name: string; class: string })[];
  // A lane's calls come in the order of their starts. `name` is an index into `names`.
  lanes: { title: string; start: number[]; end: number[]; name: number[]; depth: number[] }[];
  // `from`, `to` and `lane` are indexes into `lanes`.
  messages: { from: number[]; to: number[]; sent: number[]; received: number[] };
  waits: { lane: number[]; start: number[]; end: number[]; kind: string[] };
}

export interface Change extends Place {
  label?: string;
  operation?: string;
  before: Readings | null;
  after: Readings | null;
  change: Partial<Record<string, Maybe>>;
  change_percent: Partial<Record<string, Maybe>>;
}

export interface Parts<Row> {
  warnings: string[];
  regions: Row[];
  functions: Row[];
  sites: Row[];
}

export interface SetupChange {
  section: string;
  name: string;
  before: string | null;
  after: string | null;
  // Of compiler flags, only those that the other run lacks.
  brief_before: string | null;
  brief_after: string | null;
}

export interface FindingChange extends Place {
  function: string | null;
  change: string;
  kind: string;
  predicted_seconds: Maybe;
  measured_seconds: Maybe;
  remaining_seconds: Maybe;
}

export interface Diff extends Parts<Change> {
  before: { profile: string };
  after: { profile: string };
  totals: Change;
  setup: SetupChange[];
  findings: FindingChange[];
  suggestion: string | null;
  // By a table's title: the quantity that has put its first row first.
  leading: Record<string, string>;
}

export interface ScalingRow extends Place {
  label?: string;
  operation?: string;
  seconds: Maybe[];
  lost_seconds: Maybe;
  stops_at: Maybe;
}

export interface Scaling extends Parts<ScalingRow> {
  weak: boolean;
  runs: { workers: number; seconds: number; speedup: number; efficiency: number }[];
}

export interface Label {
  title: string;
  unit?: string | null;
}

export interface Page {
  report: Report;
  labels: Partial<Record<string, Label>>;
  sources: { path: string; lines: string[] }[];
  cuts: string[]; // what was left out or aggregated to keep the page small
  timeline: Timeline | null;
  diff: Diff | null;
  scaling: Scaling | null;
  scaling_reason: string | null;
}

export async function unpack(base64: string): Promise<Page> {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return (await new Response(stream).json()) as Page;
}
