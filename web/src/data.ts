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
  self_spin_seconds: Maybe;
  total_spin_seconds: Maybe;
  module: string | null;
}

export interface Code extends Sampled, Figures {
  spin_waiting: boolean;
  vector: string; // as the text report words them
  precision: string;
}

export interface Line extends Place, Figures {
  self_seconds: Maybe;
  total_seconds?: number; // if it calls anything
  off_cpu_seconds?: number; // if that is notable
}

export interface ScriptLine extends Place, Figures {
  kind: string;
  function: string | null;
  text: string | null;
  interpreter_seconds: number;
  native_seconds: number;
  waiting_seconds: number;
}

export interface TreeNode {
  id: number;
  parent: Maybe;
  depth: number;
  name: string;
}

export type Call = Sampled & TreeNode & { inlined: boolean };

export interface Timed extends Place {
  class: string | null;
  seconds: number;
  share: Maybe;
  calls: Maybe;
  untimed_calls: Maybe;
  bytes: Maybe;
  min_seconds: Maybe; // of one call
  max_seconds: Maybe;
  least_seconds: Maybe; // of one rank or thread
  mean_seconds: Maybe;
  most_seconds: Maybe;
  seconds_by_rank: Maybe[] | null;
  seconds_by_thread: Maybe[] | null;
}

export type Activity = Timed & { name: string; sites: number[] };
export type RankList = `${"calls" | "bytes" | "min_seconds" | "max_seconds"}_by_rank`;
export type Site = Timed & { operation: string; function: string | null } & Partial<
    Record<RankList, Maybe[]>
  >;
export type Operation = Timed & TreeNode & { self_seconds: number };

export interface Finding extends Place {
  kind: string;
  message: string;
  advice: string | null;
  function: string | null;
  cause_file: string | null;
  cause_line: Maybe;
  loop: Maybe;
  seconds: number;
  speedup: Maybe;
}

export interface Access extends Place {
  function: string | null;
  reads: boolean;
  writes: boolean;
  bytes: number;
  executions: number;
  pattern: string | null;
  stride_bytes: Maybe;
  line_use: Maybe;
  conflict_share: Maybe;
  sharing: string | null;
  object: string | null;
  counts: Readings;
}

export interface Accessed {
  accesses: Access[]; // the costliest
  access_count: number;
}

export type AccountPart = "core" | "branch" | "l2" | "llc" | "memory" | "tlb" | "other";
export type Account = Record<`${AccountPart}_seconds`, number>;

export interface Loop extends Place, Figures, Accessed {
  id: number;
  function: string | null;
  last_line: Maybe;
  module: string | null;
  address: string;
  entries: Maybe;
  iterations: Maybe;
  partial: boolean;
  self_seconds: Maybe;
  total_seconds: Maybe;
  cycles_per_iteration: Maybe;
  core_cycles_per_iteration: Maybe;
  account: Account | null;
  verdict: string | null;
  verdict_message: string | null;
}

export interface DataObject extends Place, Accessed {
  name: string;
  kind: string;
  function: string | null;
  module: string | null;
  caller_file: string | null;
  caller_line: Maybe;
  bytes: Maybe;
  counts: Readings;
}

export interface Instruction {
  line: Maybe;
  address: string;
  text: string;
  executions: Maybe;
  taken: Maybe; // of a branch
  partial: boolean;
  samples: number;
}

export interface SourceFile {
  path: string;
  lines: string[];
  figures: { line: number; readings: Readings }[]; // those of `margins` that are not zero
  instructions: Instruction[];
}

export interface UnevenLine extends Place {
  operation: string | null;
  function: string | null;
  gain_seconds: number;
  waits: boolean;
  among: string;
  rank: Maybe;
  late: number[] | null;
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

export interface StretchFunction {
  name: string;
  cpu_seconds: number;
  blocked_seconds: number;
  callers: (Place & { name: string; blocked_seconds: number })[]; // of the blocked time
}

export interface Stretch extends Figures {
  kind?: string;
  start_seconds: number;
  end_seconds: number;
  relative_speed: Maybe;
  cpu_seconds: Maybe;
  functions: StretchFunction[];
}

export interface Absence {
  reason: string | null;
  remedy?: string | null;
}

export interface Channel extends Absence, Marks {
  socket: number;
  channel: number;
  memory: string | null; // its kind, on a machine with several
  empty?: boolean;
  uneven?: boolean; // of a socket
  read_bytes: Maybe;
  write_bytes: Maybe;
  total_bytes: Maybe;
  read_bytes_per_second: Maybe;
  write_bytes_per_second: Maybe;
  total_bytes_per_second: Maybe;
}

export interface Traffic extends Absence {
  host: string;
  controllers: string | null;
  channels: Channel[];
  sockets: Channel[];
  total: Channel | null;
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
  percent_of_roof: Maybe;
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
  findings: Finding[];
  findings_reason: string | null;
  loops: Loop[];
  loops_reason: string | null;
  data_objects: DataObject[];
  margins: string[];
  regions: Region[];
  columns: { functions: FigureColumn[]; source: FigureColumn[] };
  functions: Code[];
  lines: Line[];
  script_lines: ScriptLine[];
  call_tree: Call[];
  workers: { rank: Maybe; thread: number; seconds: Maybe; preempted_seconds: Maybe }[];
  sites: Site[];
  classes: Activity[];
  activities: Activity[];
  operations: Activity[]; // only those that are no activity, such as MPI_Init
  operation_tree: Operation[];
  uneven_lines: UnevenLine[];
  matrix: { ranks_per_block: number; bytes: Maybe[][] } | null;
  roofline: Roofline;
  memory: Traffic[];
  phase_basis: string | null;
  phases: Stretch[];
  phase_sums: Stretch[]; // all fast ones, and all slow ones
  series: Stretch[];
}

// Lists of one length are the columns of a table. Times are seconds from the trace's start.
export interface Timeline {
  seconds: number;
  names: (Place & { name: string; class: string; function?: string | null })[];
  // A lane's calls come in the order of their starts. `name` is an index into `names`.
  lanes: { title: string; start: number[]; end: number[]; name: number[]; depth: number[] }[];
  // `from`, `to` and `lane` are indexes into `lanes`.
  messages: { from: number[]; to: number[]; sent: number[]; received: number[]; bytes: number[] };
  waits: { lane: number[]; start: number[]; end: number[]; kind: string[]; name: number[] };
}

export interface Change extends Place {
  label?: string;
  operation?: string;
  function?: string | null;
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
  speedup: Maybe;
  // By a table's title: the quantity that has put its first row first.
  leading: Record<string, string>;
}

export interface ScalingRow extends Place {
  label?: string;
  operation?: string;
  function?: string | null;
  seconds: Maybe[];
  lost_seconds: Maybe;
  stops_at: Maybe;
}

export interface Scaling extends Parts<ScalingRow> {
  weak: boolean;
  runs: ScaledRun[];
}

export interface ScaledRun {
  profile: string;
  workers: number;
  ranks: number;
  seconds: number;
  speedup: number;
  efficiency: number;
  load_balance: Maybe;
  communication_efficiency: Maybe;
}

export interface Label {
  title: string;
  unit?: string | null;
}

export interface TextColumn {
  heading: string | null;
  is_text: boolean;
  cells: string[];
}

// A heading of the text report, with what stands under it.
export interface Passage {
  topic: string; // the option of `fathom report` that prints it, or "notes"
  title: string;
  remark: string | null;
  paragraphs: string[];
  table: TextColumn[] | null;
  rest: number; // rows that the table lacks
}

export interface Page {
  report: Report;
  passages: Passage[];
  labels: Partial<Record<string, Label>>;
  sources: SourceFile[];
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
