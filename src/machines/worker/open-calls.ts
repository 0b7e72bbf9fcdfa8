// The tree of open calls: the main agent's, and below each call that started a sub-agent, that sub-agent's.
// These functions change a draft of `Progress` in place.

import type { CallEvent, ToolCall } from "../../agents/events.ts";
import { oneLine } from "../../text/text.ts";
import { comparableOutput } from "./comparable-output.ts";
import { digest } from "./cycles.ts";
import type { Read } from "./effects.ts";
import { historyOf, keepHistory, pollsInVain, withCall, withOutcome } from "./history.ts";
import type { OpenTool, Progress } from "./progress-facts.ts";
import { answerRequest, closeStaleRequests } from "./requests.ts";

const MOST_TOOLS = 256;
const MOST_LEFT_RUNNING = 16;
/** Calls that start within this time of each other are taken to be parallel calls of one reply. */
const PARALLEL_MS = 1000;

/** The id under which all the logged calls of one step of the main agent are timed together. */
export const MAIN_STEP = "step";

type Event<Type> = Extract<CallEvent, { type: Type }>;

export function newTool(id: string, { name, input, waits }: ToolCall, ms: number): OpenTool {
  const call = oneLine(`${name}: ${input.slice(0, 4000)}`, 500);
  return { id, name: oneLine(name, 100), call, digest: digest(input, digest(name)), startedMs: ms, ms, waits };
}

export function addTool(draft: Progress, tool: OpenTool): void {
  const { tools } = draft;
  if (tools.length < MOST_TOOLS && !tools.some(({ id }) => id === tool.id)) draft.tools = [...tools, tool];
}

/** Returns whether any was open. */
export function removeTools(draft: Progress, closes: (tool: OpenTool) => boolean): boolean {
  if (!draft.tools.some(closes)) return false;
  draft.tools = draft.tools.filter((tool) => !closes(tool));
  return true;
}

export function startCall(
  draft: Progress,
  { id, call, within, yields }: Event<"tool-start">,
  { ms, printedAt }: Read,
): OpenTool {
  const movedOn = (tool: OpenTool) => tool.kind === "yielding" && ms - tool.startedMs >= PARALLEL_MS;
  draft.leftRunning = [...draft.leftRunning, ...draft.tools.filter(movedOn)].slice(-MOST_LEFT_RUNNING);
  removeTools(draft, movedOn);

  // Where replies have no ids, a call that starts while none is open begins a new one.
  const history = historyOf(draft, within);
  const newReply =
    history.reply.id === undefined && !draft.tools.some((tool) => tool.within === within && tool.kind !== "launched");
  if (newReply) keepHistory(draft, { ...history, reply: {} });

  const tool: OpenTool = { ...newTool(id, call, ms), printedAt, within, kind: yields ? "yielding" : undefined };
  const inVain = call.waits === "sleep" && !worksInBackground(draft) && pollsInVain(history, tool.digest);
  const asOne = { ms: history.changedMs, call: `polling with one result: ${tool.call}`, kind: undefined };
  addTool(draft, inVain ? { ...tool, ...asOne } : tool);
  return tool;
}

/** Returns the call that ended, if it is known. */
export function endCall(draft: Progress, event: Event<"tool-end">, ms: number): OpenTool | undefined {
  const { id, call, output, failed, durationMs = 0, launched } = event;
  const open = [...draft.tools, ...draft.leftRunning].find((tool) => tool.id === id);
  const tool = open ?? (call && newTool(id, call, ms - durationMs));
  answerRequest(draft, id);
  if (!tool) return undefined;

  draft.leftRunning = draft.leftRunning.filter((other) => other !== open);
  if (launched) draft.tools = draft.tools.map((other) => (other === open ? { ...other, kind: "launched" } : other));
  else if (removeTools(draft, (other) => other === open)) endSubAgent(draft, id);
  if (draft.tools.length === 0) closeStaleRequests(draft);

  // A command may sleep and then fail, but a wait for a task that fails has not waited.
  const { waits } = call ?? tool;
  const waited = waits === "sleep" || (waits === "task" && !failed);
  const item = digest(comparableOutput(output, failed), tool.digest);
  let history = withCall(historyOf(draft, tool.within), item, waited, ms);
  if (waited) history = { ...history, lastWait: tool.digest };
  else history = withOutcome(history, failed);
  keepHistory(draft, worksInBackground(draft) ? { ...history, changedMs: ms } : history);
  return tool;
}

/** Forgets a sub-agent with all that is below it. Calls that it left open will never be seen to end. */
export function endSubAgent(draft: Progress, id: string): void {
  draft.agents = draft.agents.filter((agent) => agent.id !== id);
  const below = draft.tools.filter((tool) => tool.within === id && tool.kind !== "launched");
  removeTools(draft, (tool) => below.includes(tool) || (tool.id === id && tool.kind === "launched"));
  for (const tool of below) endSubAgent(draft, tool.id);
}

/** A log gives no call's end, so a step's calls are timed as one, until the agent's next step begins. */
export function startLoggedCall(
  draft: Progress,
  { call, partial }: Event<"logged-call">,
  { ms, printedAt }: Read,
): OpenTool {
  const history = draft.agents.at(-1);
  const within = history?.id;
  const tool = { ...newTool(within ? `${MAIN_STEP} of ${within}` : MAIN_STEP, call, ms), printedAt, within };
  addTool(draft, tool);
  if (history && within) {
    // A call that may differ from the last in what the log leaves out is made to look new.
    const seen = partial ? `${tool.digest} ${draft.resets}` : `${tool.digest}`;
    const waits = Boolean(call.waits || history.step?.waits);
    keepHistory(draft, { ...history, step: { digest: digest(seen, history.step?.digest), waits } });
  }
  return tool;
}

/** Ends a sub-agent's step. Its results are never shown, so its calls alone are compared. */
export function endLoggedStep(draft: Progress, within: string, ms: number): void {
  const { step, ...history } = historyOf(draft, within);
  removeTools(draft, (tool) => tool.within === within);
  if (step) keepHistory(draft, withCall(history, step.digest, step.waits, ms));
}

/**
 * Starts the `tool` budget afresh for every call above the sub-agents that showed life, and for the calls that do not
 * hold the model up.
 */
export function renewCalls(draft: Progress, livingAgents: Set<string>, ms: number): void {
  if (draft.tools.length === 0) return;
  const above = new Set(livingAgents);
  // A loop over a set also visits what is added on the way.
  for (const id of above) {
    const parent = historyOf(draft, id).callId ?? draft.tools.find((tool) => tool.id === id)?.within;
    if (parent) above.add(parent);
  }
  const renewed = ({ id, kind }: OpenTool) => above.has(id) || kind === "yielding" || kind === "launched";
  // Of a sub-agent's call and the call above it, the sub-agent's says more about what is stuck.
  draft.tools = draft.tools
    .map((tool) => (renewed(tool) ? { ...tool, ms } : tool))
    .sort((a, b) => a.ms - b.ms || Number(b.within !== undefined) - Number(a.within !== undefined));
}

function worksInBackground({ background, leftRunning }: Progress): boolean {
  return background + leftRunning.length > 0;
}
