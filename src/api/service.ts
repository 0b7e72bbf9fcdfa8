import type { ActorView } from "../contract/chart.ts";
import type { Cleaned } from "../contract/insight.ts";
import type { Journal } from "../contract/journal.ts";
import type { LoopRequest, LoopSummary, Report } from "../contract/loop.ts";
import type { Recorded } from "../contract/recording.ts";
import type { Run, Stream } from "../contract/run.ts";
import type { Host, Status } from "../contract/status.ts";
import type { RetryRequest, Takeover, Task, TaskRequest, TaskStatus } from "../contract/task.ts";
import type { RunFacts } from "../machines/worker/facts.ts";

/** All that the routes ask of a daemon. A call that cannot be met throws a `Refusal`. */
export interface Service {
  journal: Journal;
  instant(): { now: number; epoch: number };
  status(): Status;
  /** Resolves once the heartbeat file agrees with the status, or the disk has had its chance. */
  caughtUp(): Promise<void>;
  actors(): ActorView[];
  hosts(): Promise<Host[]>;
  metrics(): Promise<string>;
  /** Keeps a daemon that would leave once idle, until the returned function is called. */
  keepAlive(): () => void;
  tasks: TaskService;
  runs: RunService;
  control: ControlService;
}

export interface TaskService {
  submit(request: TaskRequest): Promise<string>;
  get(id: string): Promise<Task>;
  list(query: { status?: TaskStatus; before?: number; limit: number }): Promise<{ tasks: Task[]; next: number | null }>;
  /** The task, and the run if one is named, that a unique prefix of either's id means. */
  lookUp(prefix: string): Promise<{ taskId: string; runId: string | null }>;
  cancel(id: string): Promise<void>;
  retry(id: string, request: RetryRequest): Promise<void>;
  takeOver(id: string, holderPid: number): Promise<Takeover>;
}

export interface RunService {
  get(id: string): RunFacts;
  recent(since: number, limit: number): RunFacts[];
  /** As its worker has it, if it is live. */
  show(run: RunFacts): Run;
  size(run: RunFacts, stream: Stream): number;
  /** The next masked bytes from `offset`, or none. */
  read(run: RunFacts, stream: Stream, offset: number): Promise<Uint8Array>;
  recording(run: RunFacts): AsyncIterable<Recorded>;
  savedRef(run: RunFacts): string | null;
}

export interface ControlService {
  startLoop(request: LoopRequest): Promise<LoopSummary>;
  stopLoop(now: boolean): void;
  report(): Report;
  wake(): void;
  pause(): void;
  resume(request: RetryRequest): Promise<void>;
  stop(mode: "drain" | "now" | "leave"): void;
  clean(): Promise<Cleaned[]>;
}
