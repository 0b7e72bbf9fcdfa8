import type { Services } from "../project/services.ts";
import type { Queues } from "../scheduler/queues.ts";
import type { Takeovers } from "../scheduler/takeovers.ts";

/** What the effects of the task and the driver are built on. */
export interface EffectDependencies extends Services {
  queues: Queues;
  takeovers: Takeovers;
  /** For the tasks of a shared loop. It rejects unless this host still owns that loop. */
  ownership: { replicate(taskId: string): Promise<void> };
}
