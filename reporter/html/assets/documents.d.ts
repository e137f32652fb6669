// The parts of the JSON documents that the page reads, for the type checker alone.

type Bin = [ns: number, calls: number];
type Field = "calls" | "total_ns" | "net_total_ns"
  | "mean_ns" | "p50_ns" | "p90_ns" | "p99_ns" | "p999_ns" | "max_ns";
type Times = Record<"mean_ns" | "p50_ns" | "p99_ns" | "p999_ns" | "max_ns", Maybe>;

interface Counted {
  total?: Maybe; mean?: Maybe; p50?: Maybe; p99?: Maybe; max?: Maybe;
  probe_share?: Maybe; missed?: number; reason?: string;
}

interface Stats extends Times {
  calls: number; timed: number; total_ns: Maybe; self_ns: Maybe;
  estimated: boolean; calls_estimated?: boolean; contended?: number; failed?: number;
  net_total_ns: Maybe; net_self_ns: Maybe;
  net_total_uncertainty_ns: Maybe; net_self_uncertainty_ns: Maybe;
  forwarded?: number; stalls?: number; only_stalls?: boolean; self_estimated?: boolean;
  untimed?: number; untimed_inner?: number;
  reason?: string; events?: Record<string, Counted>; ratios?: Record<string, number>;
}

interface Part extends Stats { key: string }
interface Slot { slot: number; calls: number; p50_ns: Maybe; p99_ns: Maybe; max_ns: Maybe; bins: Bin[] }

interface Measured extends Stats {
  name: string; readable: string; label: string; object: string; idle: boolean;
  bins: Bin[]; timeline?: Slot[]; breakdowns: Record<string, Part[] | undefined>;
}

interface Process {
  pid: number; command: string[]; complete: boolean; end: string; host?: string; threads?: number;
  earlier?: number;
  started_ns?: number; reset_ns?: number; recording?: boolean;
  attached?: boolean; ended_before_reset?: boolean;
}

interface Delayed { wait_ns: Maybe; slow_ns?: number; slow_acquisitions?: number; wait: Times }
interface Waiter extends Delayed { site: string; shared: boolean }

interface NetHold {
  net_hold_ns: Maybe; net_hold_uncertainty_ns: Maybe;
  net_hold: Times | null; net_hold_p99_uncertainty_ns: Maybe;
}

interface Holder extends NetHold {
  site: string; shared: boolean; acquisitions: Maybe; caused_wait_ns: number; hold_ns: Maybe;
  hold_estimated: boolean; reason?: string;
}

interface Wait {
  function: string; site: string; on: string | null; for_lock: boolean;
  calls: number; wait_ns: Maybe; estimated: boolean; wait: Times;
}

interface Locks extends LockOrder {
  count: number; contended: number; wait_ns: number; locks: LockUse[]; waits: Wait[]; notes: string[];
  verdict: string | null; slow_ns: number; unseen: number;
}

interface LockUse extends NetHold, Delayed {
  name: string; kind: string; initialised_in?: string | null; first_used_in?: string | null;
  acquisitions: Maybe; contended: Maybe; hold_ns: Maybe; reason?: string;
  critical_ns: Maybe; critical_path: boolean; busy: Maybe; busy_at_most: boolean;
  instances: Maybe; between_processes: boolean;
  acquisitions_estimated: boolean; hold_estimated: boolean;
  hold: Times; waiters: Waiter[]; holders: Holder[];
}

interface InnerCall { function: string; site: string; offset_ns: Maybe; duration_ns: number }

interface SlowCall {
  readable: string; duration_ns: number; into_run_ns: number; time: string; pid: number; tid: number;
  thread: string | null; lock?: string; size?: number; cause: string; reason: string;
  stack: string[]; inner: InnerCall[]; stack_truncated?: boolean; inner_truncated?: boolean;
  frames: { function: string; object: string; inlined: boolean; file?: string; line?: number }[];
}

interface Flight {
  function: string; site: string; tid: number; thread: string | null; lock?: string;
  elapsed_ns: Maybe; at_least: boolean; holder?: { tid: number; site: string };
}

interface Finding { kind: string; text: string; command: string }

interface Imbalance {
  label: string; ranks: number; untimed_ranks?: number; reason?: string; estimated: boolean;
  min_ns: Maybe; median_ns: Maybe; mean_ns: Maybe; max_ns: Maybe;
  outliers: { rank: number; total_ns: number; last: boolean }[];
}
interface BarrierMember {
  rank?: number; tid?: number; thread?: string; calls: number; wait_ns: Maybe; last: boolean;
}
interface Barrier {
  label: string; wait_ns: Maybe; estimated: boolean; last: string | null; caused_wait_ns: Maybe;
  gain_ns: Maybe; busy_in: string | null; reason: string | null; members: BarrierMember[];
}

interface Flames {
  frames: [depth: number, name: string, tip: number, ...widths: Maybe[]][]; least_share: number;
}

type HeapField = "peak_bytes" | "live_bytes" | "allocated_bytes" | "allocations" | "temporary";
type HeapFigures = Record<HeapField | "peak_error_bytes" | "live_error_bytes" | "allocated_error_bytes"
  | "allocations_error", Maybe>;
type HeapLine = HeapFigures & { site: string; allocator_ns: Maybe };
type HeapMoment = { at_ns: number }
  & Record<"live_bytes" | "most_bytes" | "mapped_bytes" | "resident_bytes", Maybe>;

interface Account extends HeapFigures {
  measured: boolean; estimated: boolean; peak_pid: Maybe; peak_at_ns: Maybe;
  lines: HeapLine[]; line_count: number; flames: Flames;
}

interface Heap extends Account {
  curve: HeapMoment[]; mappings: Account; process_count: number;
  notes: { text: string; processes: number }[]; verdict?: { text: string } | null;
}

interface RunReport {
  elapsed_ns: number; recorded_ns: number;
  total_ns: Maybe; net_total_ns: Maybe; idle_ns: Maybe;
  slot_ns: number; stall_ns: Maybe; window?: { from_ns: Maybe; to_ns: Maybe };
  processes: Process[]; functions: Measured[]; findings: Finding[]; in_flight: Flight[];
  locks: Locks; slow: { calls: SlowCall[] }; imbalance?: Imbalance[]; barriers?: Barrier[];
  measuring: string[]; advice?: string; caveats: string[]; warnings: string[];
  untimed: string[]; heap: Heap; flames: Flames; flames_estimated: boolean;
}

interface Figure {
  before: Maybe; after: Maybe; change_percent: Maybe; noise_percent: Maybe; real: boolean | null;
  before_mark?: string; after_mark?: string;
}

type Compared = Record<Field, Figure> & { verdict: string };

type ComparedFunction = Compared & {
  readable: string; histogram: { before: Bin[]; after: Bin[] }; by?: (Compared & { key: string })[];
};

type LockField = "wait_ns" | "critical_ns" | "busy" | "slow_ns";

type ComparedLock = Record<LockField, Figure> & {
  name: string; verdict: string; notable: boolean; reason?: string;
};

interface ComparedBarrier {
  name: string; verdict: string; notable: boolean; reason?: string;
  wait_ns: Figure; last: { before: string | null; after: string | null };
}

type ComparedMemory = Record<HeapField, Figure & { before_error: Maybe; after_error: Maybe }>
  & { verdict: string };
type ComparedLine = ComparedMemory & { name: string };
type ComparedHeap = ComparedMemory & { lines: ComparedLine[]; notable_lines: number; notes: string[] };

interface RuleCheck { rule: string; outcome: string; text: string }
interface Side { path: string; runs: number; probe_ns: Maybe }

interface Diff {
  before: Side; after: Side; noise_known: boolean; summary: string; notes: string[];
  rules: RuleCheck[]; functions: ComparedFunction[]; locks: ComparedLock[]; lock_order: OrderChanges;
  barriers: ComparedBarrier[]; heap: ComparedHeap;
}

interface Acquisition { lock: string; address: string; site: string; shared: boolean }

interface Inversion {
  locks: string[]; reason?: string;
  edges: { tid: number; thread: string | null; outer: Acquisition; inner: Acquisition }[];
}

interface LockOrder { inversions: Inversion[] | null; uncertain_inversions: Inversion[] | null }

interface OrderChanges {
  new: Inversion[]; gone: Inversion[]; kept: Inversion[]; undecided: Inversion[];
}
