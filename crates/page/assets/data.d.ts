// What the Rust side writes, and what the scripts pass to each other.

interface Source {
  name: string;
  trust: string;
  findings: [problem: string, fix: string][];
  warnings: string[];
  caveats: string[];
  isComplete: boolean;
  hasStacks: boolean;
  flags: string[];
  configuration: [key: string, value: string][];
}

/** What a recording's percentages are of. `grain` is the mean period, weighted by itself. */
interface Side {
  amount: number;
  samples: number;
  grain: number;
}

type Task = [id: number, name: string];

/** Nodes in preorder. The first is the root, and has no function. */
interface Tree {
  parent: Uint32Array;
  frame: Uint32Array;
  /** One past the last node below each. */
  end: Uint32Array;
}

/** The samples, in groups of one node, track, slice and line. */
interface Cells {
  node: Uint32Array;
  /** A thread or, in a difference, a recording. */
  track: Uint32Array;
  slice: Uint32Array;
  /** One more than an index into `lines`, or zero. */
  line: Uint32Array;
  samples: Uint32Array;
  amount: Float64Array;
}

/** The amount and the samples of one recording and then, in a difference, those of the other. */
type Figures = number[];
/** An array for each of those figures. */
type Channels = Float64Array[];

interface SampledEvent {
  name: string;
  unit: string;
  isEstimate: boolean;
  hasWaits: boolean;
  definition: [label: string, text: string][];
  sides: Side[];
  threads: [process: Task, thread: Task][];
  lines: [place: string, name: string, text: string | null][];
  counts: { functions: number; nodes: number; cells: number };
  leastPeriod: number;
  isPruned: boolean;
  /** Indices into the page's `names`, for each naming. */
  names: Uint32Array[];
  files: Uint32Array;
  flags: Uint32Array;
  tree: Tree;
  cells: Cells;
  /** Each function's total before pruning. */
  exactTotals: Channels | null;
}

interface Difference {
  key: string;
  first: string | null;
  second: string | null;
  relevance: "measurement" | "label" | "unrecorded" | "incidental";
}

interface Page {
  title: string;
  sources: Source[];
  events: SampledEvent[];
  names: string[];
  slices: { start: string; length: number; count: number } | null;
  cuts: string[];
  lineWarnings?: string[];
  opensOnMemory?: boolean;
  memory?: MemoryView | null;
  sharing?: SharingView | null;
  notes?: string[];
  differences?: Difference[];
}

/** A part of the page. `update` is called when it is shown, and after any change while it is. */
interface View {
  element: HTMLElement;
  update(): void;
}

// The JSON of `mem report` and `c2c report`.

interface Cost {
  samples: number;
  cost: number;
  percent: number;
}

interface Data {
  kind: string;
  description: string;
}

interface Field {
  type: string;
  field: string | null;
  offset: number;
}

interface Code {
  symbol: string | null;
  symbol_dso?: string | null;
  symbol_offset?: string;
  srcline: string | null;
}

interface CodeCost extends Cost, Code {
  data: Data;
  field: Field | null;
  level: string;
}

interface Member extends Cost {
  name: string | null;
  type: string | null;
  offset: number;
  size: number;
  depth: number;
  bits: [number, number] | null;
}

interface Layout extends Cost {
  type: string;
  size: number;
  members: Member[];
}

interface Level extends Cost {
  operation: string;
  level: string;
  median: number | null;
  p99: number | null;
}

interface MemoryEvent extends Cost {
  name: string;
  mechanism: string;
  estimate: boolean;
  cost_unit: string;
  other_samples: number;
  biases: string[];
  levels: Level[];
  code: CodeCost[];
  data: (Cost & Data)[];
  without_address: Cost;
  fields: (Cost & Field)[];
  unattributed: Cost & { files_without_types: string[] };
  layouts: Layout[];
  pages: (Cost & { address: string; size: number | null; data: Data })[];
  page_count: number;
  nodes: (Cost & { node: number; from_other_nodes: Cost })[];
  tlb_misses: (Cost & { code: CodeCost[] }) | null;
  locked: (Cost & { code: CodeCost[] }) | null;
}

interface MemoryView {
  estimate: boolean;
  disclaimer: string;
  line_size: number;
  level_names: Record<string, string>;
  events: MemoryEvent[];
}

interface Access extends Code {
  offset: number;
  size: number | null;
  variable: string | null;
  reads: number;
  writes: number;
  atomic: boolean;
  stray: boolean;
  percent: number;
  threads: { tid: number; comm: string }[];
  stacks: { frames: string[] }[];
}

interface CacheLine {
  address: string;
  variable: string;
  data: Data;
  verdict: "false-sharing" | "true-sharing" | "unclear";
  fix: string;
  percent: number;
  accesses: Access[];
  accesses_left_out: number;
}

interface SharingView {
  estimate: boolean;
  disclaimer: string;
  notes: string[];
  line_size: number;
  watched: number;
  lines_left_out: number;
  lines: CacheLine[];
}
