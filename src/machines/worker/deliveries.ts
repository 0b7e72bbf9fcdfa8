import { deliveries } from "../../agents/live/conversation.ts";
import type { Delivery } from "../../agents/live/types.ts";
import type { RunFacts } from "./facts.ts";

/** How far each message that was said during the run has come, by its id. Only a live run takes any. */
export function deliveriesOf({ channel, deliveries: atEnd }: RunFacts): Record<string, Delivery> {
  if (!channel) return atEnd;
  return { ...Object.fromEntries(channel.held.map(({ id }) => [id, "held"])), ...deliveries(channel.conversation) };
}
