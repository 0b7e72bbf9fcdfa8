import type { EffectDependencies } from "../actors/dependencies.ts";
import type { Panes } from "../actors/worker/panes.ts";
import type { Status } from "../contract/status.ts";
import type { LoopFacts } from "../machines/driver/facts.ts";
import type { Driver } from "../machines/driver/machine.ts";
import type { Recorder } from "../status/recorder.ts";
import type { Trace } from "../status/trace.ts";
import type { Views } from "../status/views.ts";
import type { Telemetry } from "../telemetry/telemetry.ts";

/** A project whose driver has all its effects. Commands are given this. */
export interface OpenProject extends EffectDependencies {
  driver: Driver;
  recorder: Recorder;
  trace: Trace;
  views: Views;
  panes: Panes;
  /** Makes this host the owner of a shared loop that it is about to start. */
  ownLoop(loop: LoopFacts): Promise<void>;
  undelivered(): Status["undelivered"];
  /** Loads OpenTelemetry the first time that it is called. */
  telemetry(): Promise<Telemetry>;
}
