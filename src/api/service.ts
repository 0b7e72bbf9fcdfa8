import type { ActorView } from "../protocol/chart.ts";
import type { Cleaned } from "../protocol/insight.ts";
import type { LoopRequest, LoopSummary, Report } from "../protocol/loop.ts";
import type { Recorded } from "../protocol/recording.ts";
import type { Journal } from "../protocol/records.ts";
import type { Stream } from "../protocol/run.ts";
import type { RunFacts } from "../protocol/run-facts.ts";
import type { Host, Status } from "../protocol/status.ts";
import type { RetryRequest, Takeover, Task, TaskRequest, TaskStatus } from "../protocol/task.ts";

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
  attend(): () => void;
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
