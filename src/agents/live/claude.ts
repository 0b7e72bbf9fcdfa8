// claude's `--input-format stream-json`. It prints what a one-shot run does, and receipts and requests besides.

import { asJson, type Json, obj, str, toolCall } from "../adapter.ts";
import { claude } from "../claude.ts";
import type { AgentEvent, LiveRequest } from "../events.ts";
import { type Protocol, questionsText, wordsOf } from "./protocol.ts";
import type { Answer } from "./types.ts";

const QUESTION_TOOL = "AskUserQuestion";
/**
 * Without these, claude denies by itself, as in a one-shot run. Plan mode is left only with a person's approval, so a
 * run that entered it unattended would end with nothing done.
 */
const ASKING = ["--permission-prompt-tool", "stdio", "--disallowedTools", "EnterPlanMode"];

export const claudeLive: Protocol = {
  byDefault: true,
  // The release that was tested. It is not documented when receipts and `client_composed` came.
  leastVersion: "2.1.358",
  survivesEndingTool: true,
  takesMessages: ["starting", "running", "interrupting"],
  deniesWithReason: true,

  args: (profile, resume) => [
    ...["--input-format", "stream-json", "--replay-user-messages"],
    ...(profile.ask ? ASKING : []),
    ...claude.args(profile, resume),
  ],
  open: () => ({ write: [], open: true }),
  message: ({ id, text, literal }) => ({
    type: "user",
    uuid: id,
    message: { role: "user", content: text },
    ...(literal && { client_composed: true }),
  }),
  interrupt: (id) => ({ type: "control_request", request_id: id, request: { subtype: "interrupt" } }),
  answer: (request, answer) => ({
    type: "control_response",
    response: { subtype: "success", request_id: request.wire.id, response: decision(request, answer) },
  }),

  parse(line) {
    if (line.type === "control_request") return [controlRequest(line)];
    // Only a control request can be answered, so the other signs of waiting would block the run for good.
    const events = claude.parse(line).filter(({ type }) => type !== "waiting");
    if (line.type === "command_lifecycle" && line.state === "started") {
      return [...events, { type: "receipt", id: str(line.command_uuid) }];
    }
    if (line.type !== "result") return events;
    const aborted = str(line.terminal_reason)?.startsWith("aborted");
    // A question that was answered is listed as a denial too, as is a call that an interrupt cut short.
    const kept = events.filter(
      (event) => event.type !== "denied" || !(aborted || event.call.startsWith(QUESTION_TOOL)),
    );
    const ending = kept.map(
      (event): AgentEvent => (aborted && event.type === "result" ? { type: "interrupted" } : event),
    );
    return [...ending, { type: "turn-end" }];
  },
};

function controlRequest({ request_id, request: body }: Json): AgentEvent {
  const { subtype, tool_name, tool_use_id, input } = obj(body);
  const id = str(request_id) ?? "";
  if (subtype !== "can_use_tool") {
    const response = { subtype: "error", request_id: id, error: `unwedge does not implement ${asJson(subtype)}` };
    return { type: "unsupported", refusal: { type: "control_response", response } };
  }
  const call = toolCall(tool_name, input);
  const request: LiveRequest =
    tool_name === QUESTION_TOOL
      ? { kind: "question", text: questionsText(obj(input).questions) || call.input, wire: { id } }
      : { kind: "permission", text: `${call.name}: ${call.input}`, wire: { id } };
  return { type: "waiting", prompt: request.text, id, callId: str(tool_use_id), request };
}

/**
 * The call's input was read with its secrets masked, so it is never sent back as `updatedInput`. Without that, claude
 * runs the original. An answer to a question would have to be added to it, and so goes as a denial's message.
 */
function decision({ kind }: LiveRequest, answer: Answer | null): Json {
  if (answer?.kind === "allow" && kind === "permission") return { behavior: "allow" };
  if (!answer || answer.kind === "deny") return { behavior: "deny", message: answer?.reason ?? "Interrupted." };
  const lead = kind === "question" ? "The user answered" : "The user did not allow this, and said";
  return { behavior: "deny", message: `${lead}: ${wordsOf(answer)}` };
}
