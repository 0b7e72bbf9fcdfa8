import type { Delivery } from "../../agents/live/types.ts";
import type { RunFacts } from "./facts.ts";

/** How far each message that was said during the run has come, by its id. Only a live run takes any. */
export function deliveriesOf(_run: RunFacts): Record<string, Delivery> {
  return {};
}
