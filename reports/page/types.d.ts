// What the page reads of the JSON report; schemas/report.schema.json describes each field.

/** JSON has no infinity, so a float may be the string "Infinity". */
export type Float = number | string;

export type Status = "breaking" | "tolerated" | "unsupported" | "pass";

export type Counts = Record<string, number>;

export interface Timing {
  median: number;
  min: number;
  lower_quartile: number;
  upper_quartile: number;
  runs: number;
}

export interface Output {
  name: string;
  dtype: string;
  shape: number[];
  count: number;
  worst: { index: number[]; expected: string; actual: string; error: Float; bound: Float }[];
  map: { rows: number; columns: number; cell_height: number; cell_width: number; counts: number[] };
}

export interface StepFigure {
  name: string;
  op: string;
  verdict: string;
  noise_ratio?: number | string;
}

export interface Result {
  case: string;
  source: string;
  ops: string[];
  dtype?: string;
  gradient?: boolean;
  adapter: string;
  verdict: string;
  fault?: string;
  message: string;
  diagnosis?: string;
  /** One that would admit it. */
  tolerance?: Tolerance;
  judged_by: string;
  expectation: string;
  isolation?: string;
  standing?: string;
  reason?: string;
  much_worse?: boolean;
  status: Status;
  /** The names of the counts that it is in. */
  counted_as: string[];
  bound_used?: number;
  noise_ratio?: number;
  resolution?: number;
  ulp?: number;
  unjudged?: number;
  mismatches?: Output[];
  steps?: StepFigure[];
  culprit?: string[];
  failing_run?: string[];
  other_failing_runs?: string[][];
  unverified_runs?: string[];
  left_out?: string[];
  time_ns?: Timing;
  bytes?: number;
  benched?: boolean;
  log?: string;
  rerun?: string;
  /** A position in `definitions`. */
  definition?: number;

  // Added by the page.
  searchText?: string;
}

export interface Sweep {
  adapter: string;
  op: string;
  dtype: string;
  every: number;
  name: string;
  status: "fail" | "unfinished" | "pass";
  outcome: string;
  checked: number;
  failures: number;
  unjudged: number;
  allowed_ulp?: number;
  worst?: { ulp: Float; bits: number; input: string; expected: string; actual: string };
  failing_ranges: { first: number; last: number; failures: number; checked: number }[];
  unchecked_ranges?: { first: number; last: number; patterns: number }[];
  stopped?: string;
  stopped_by?: string;
  exponents: {
    negative: boolean;
    exponent: number;
    checked: number;
    failures: number;
    worst_ulp: number;
  }[];
  diagnosis?: string;
  rerun?: string;
}

export interface Tolerance {
  op: string;
  dtypes?: string[];
  abs?: number;
  rel?: number;
  ulp?: number;
  reason?: string;
}

export interface CommonCause {
  adapter: string;
  verdict: string;
  fault?: string;
  when: string;
  cases: string[];
  others?: number;
  tolerance?: Tolerance;
}

export interface Adapter {
  name: string;
  version: string;
  composed_ops: string[];
  allowances: string[];
  tolerances?: Tolerance[];
  baseline?: string;
}

export interface Machine {
  os: string;
  architecture: string;
  cpu: string;
  cores: number;
  memory_bytes: number;
}

export interface GateBreak {
  adapter?: string;
  what: string;
  advice: string;
  results: number;
  standing?: string;
}

export interface Bench {
  threads: number;
  memory_gb_per_s?: number;
  reference?: string;
  means: {
    family: string;
    workloads: number;
    ratios: Record<string, number>;
    compared: number;
    fastest: number;
    lowest: number;
  }[];
  notes?: string[];
  speed_gates?: {
    adapter: string;
    against: string;
    summary: string;
    others: { case: string; what: string; detail: string }[];
  }[];
}

export interface BenchEntry {
  adapter: string;
  timed?: boolean;
  remark?: string;
  spread?: number;
  gb_per_s?: number;
  of_limit?: number;
  ratio?: number;
}

export type CallTimes = [adapter: string, cases: number, quartiles: number[], ratio?: number];

export interface Timings {
  reference: string;
  workloads: { case: string; entries: BenchEntry[] }[];
  ranking: [adapter: string, ratio: number][];
  /** The dtype is empty for all together. */
  calls: [op: string, dtype: string, adapters: CallTimes[]][];
}

export interface TimeChange {
  adapter: string;
  case: string;
  was_ns: number;
  is_ns: number;
  ratio: number;
  known_failure?: boolean;
}

export interface TimeComparison {
  summary: string;
  slower: TimeChange[];
  faster: TimeChange[];
}

export interface Change {
  adapter: string;
  case: string;
  kind: string;
  was?: string;
  was_fault?: string;
  /** Left out for a result. */
  subject?: "sweep" | "finding";
  group?: string;
  before?: string;
  after?: string;
}

export interface Finding {
  adapter: string;
  group: string;
  repeats: number;
  case: string;
  file: string;
}

export interface Report {
  gate: { holds: boolean; breaks: GateBreak[] };
  command: string;
  version: string;
  suite_version: number;
  started: string;
  seconds: number;
  machine: Machine;
  other_machines?: Machine[];
  options?: Record<string, unknown>;
  seeds: string[];
  allowances: string[];
  shard: { index: number; count: number };
  adapters: Adapter[];
  causes?: CommonCause[];
  bench?: Bench;
  sweeps?: Sweep[];
  findings?: Finding[];
  comparison?: { old: string; summary: string; changes: Change[]; timings?: TimeComparison };
}

/** Results are named by their rows. */
export interface AccuracyCell {
  cases: number;
  figure?: Float;
  worst?: number;
  best?: boolean;
  failures?: number[];
  status?: Status;
}

export interface AccuracyRow {
  op: string;
  dtype: string;
  gradient: boolean;
  unit: "ulp" | "noise_ratio" | "bound_used" | "exact";
  shared_cases: number;
  cells: (AccuracyCell | null)[];
}

/** What src/html.cpp embeds. */
export interface PageData {
  report: Report;
  summaries: {
    totals: Counts;
    /** For each of the gate's breaks. */
    blame: { rows: number[]; examples: number[] }[];
    accuracy: AccuracyRow[];
    timings: Timings;
  };
  families: [op: string, family: string][];
  range_values: [first: string, last: string][][];
  cases: object[];
  outcomes: object[];
  definitions: string[];
  rows: [
    about: number,
    outcome: number,
    bound_used: Float | null,
    noise_ratio: Float | null,
    resolution: Float | null,
    ulp: Float | null,
    ...timing: number[],
  ][];
}
