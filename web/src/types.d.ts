// The JSON that src/review and src/serve write.

export interface Place {
  file: string;
  line: number;
  column: number;
}

export interface Finding extends Place {
  id: string;
  severity: "error" | "warning" | "note";
  message: string;
  advice: string;
}

export interface Metric {
  name: string;
  label: string;
  provenance: string;
  higher_is_better: boolean;
}

export type Values = Record<string, number | undefined>;

export interface Figures {
  provenance: string;
  before: Values | null;
  after: Values;
}

export interface Kernel extends Figures {
  name: string;
  symbol: string;
  target: string;
  replaces: string[];
  definition: Required<Destination> | null;
  bound_before: string | null;
  bound_after: string | null;
}

/** Indices of a file of the review, and of a row of its comparison. */
export interface Destination {
  file: number;
  row?: number;
}

export interface Tally {
  lines: number;
  changed_lines: number;
  added_lines: number;
  errors: number;
  warnings: number;
  launches: number;
  fused_launches: number;
  fused_kernels: number;
}

export interface Mean {
  metric: string;
  label: string;
  provenance: string;
  target: string;
  geometric_mean: number | null;
  count: number;
  sum_before: number;
  sum_after: number;
}

/** A line that both sides have, or each side's line in pieces, of which every second one has changed. */
export type Row = string | [string[] | null, string[] | null];

export interface Launch {
  kernel: string | null;
  place: string;
  group: number;
  fused_kernel: string | null;
}

export interface Edge {
  from: number;
  to: number;
  dependences: string[];
  reason: string | null;
}

export interface Graph {
  launches: Launch[];
  edges: Edge[];
}

export interface Detail {
  rows: Row[];
  findings: Finding[];
  graph: Graph;
  remarks: { pass: string; applied: boolean; message: string }[];
}

export interface PortedFile extends Tally {
  source: string;
  output: string;
  kernels: Kernel[];
  run: Figures | null;
  detail?: Detail;
}

export interface Time {
  gpu: string;
  launch: number;
  kernels: string;
  build: string;
  passes: string;
  median: number;
  quartiles: [number, number];
  ratio: number;
  gigabytes_per_second: number;
}

export interface Review {
  times: Time[];
  targets: string[];
  metrics: Metric[];
  totals: Tally & { files: number; kernels: number; means: Mean[] };
  notes: string[];
  findings: Finding[];
  files: PortedFile[];
}

export interface Verification {
  status: "agree" | "differ" | "inconclusive" | "not-built" | "skipped";
  message: string;
  places: (Place & { label: string; source_line: string })[];
  notes: string[];
  findings: Finding[];
  exit_code: number | null;
  output: string | null;
}

export interface Result {
  type: "result";
  success: boolean;
  kernel_name: string;
  hip_code: string | null;
  findings: Finding[];
  review: Review;
  verification?: Verification;
}

export type JobEvent =
  { type: "stage"; stage: string } | { type: "pass"; pass: string } | { type: "error"; error: string } | Result;

export interface Example {
  name: string;
  description: string;
  cuda_code: string;
}

export interface Health {
  targets: string[];
  default_target: string;
  limits: { body_bytes: number };
  toolchain: { name: string; found: boolean }[];
}

/** The last port, and the CUDA that the HIP belongs to. */
export interface Ported {
  cuda: string;
  hip: string;
}

/** An example or a file, which can be had again. Only a file has bytes. */
export interface Loaded {
  name: string;
  text: string;
  base64?: string;
}

export interface Draft {
  cuda: string;
  hip: string;
  name: string;
  arch: string;
  tolerance: string;
  sameText: boolean;
  ported?: Ported;
  loaded?: Loaded;
}

export type Child = Node | string | number | false | null | undefined | Child[];

export type Attributes = Record<string, string | number | false | undefined | EventListener>;

export interface Column<T> {
  title: string;
  key: (row: T) => string | number | undefined;
  cell?: (row: T) => Child;
  isNumber?: boolean;
}
