import { getStreamAsBuffer, MaxBufferError } from "get-stream";
import { silenceWarning } from "../../agents/silence.ts";
import { caller } from "../../client/caller.ts";
import { type Client, Unreachable } from "../../client/client.ts";
import { untilAnswered } from "../../client/retry.ts";
import { LIMITS } from "../../contract/limits.ts";
import { Refusal } from "../../contract/refusal.ts";
import type { TaskRequest } from "../../contract/task.ts";
import { decodeText, readUserInput } from "../../os/files.ts";
import { newId } from "../../text/ids.ts";
import { withNewlines } from "../../text/text.ts";
import type { Invocation } from "./invocation.ts";
import { say } from "./terminal.ts";

export type WorkCall = Invocation<{ json?: boolean }, TaskRequest & { promptFile?: string }>;

/** Sends the task that a command line describes, and returns its id. */
export async function submit(client: Client, call: WorkCall, extra: TaskRequest = {}): Promise<string> {
  const {
    argument,
    command,
    settings: { promptFile, ...settings },
  } = call;
  if (argument === undefined && !promptFile && !command) {
    throw new Refusal(400, 'Nothing to run. Give --agent NAME "PROMPT", or a command after --, as in: -- npm test');
  }
  if (argument !== undefined && promptFile) throw new Refusal(400, "Give either a prompt or --prompt-file.");
  warnIfSilent(call);
  const prompt = promptFile ? await readPrompt(promptFile) : argument;
  // With an id of our own, a request whose answer was lost can be sent again.
  const request = { id: newId(), ...settings, ...extra, prompt, command, caller: caller() };
  if (Buffer.byteLength(JSON.stringify(request)) > LIMITS.requestBytes) throw tooLong();
  const send = () => client.submit(request);
  const { id } = await send().catch((error) =>
    error instanceof Unreachable && error.lost ? untilAnswered(send) : Promise.reject(error),
  );
  return id;
}

export function warnIfSilent({ command, settings }: Invocation<unknown, { agent?: string }>): void {
  const warning = command && silenceWarning(command, settings.agent);
  if (warning) say(warning, "yellow");
}

export async function readPrompt(file: string): Promise<string> {
  if (file !== "-") return withNewlines(await readUserInput(file, LIMITS.requestBytes));
  const bytes = await getStreamAsBuffer(process.stdin, { maxBuffer: LIMITS.requestBytes }).catch((error) => {
    throw error instanceof MaxBufferError ? tooLong() : error;
  });
  return decodeText(bytes, "stdin");
}

function tooLong(): Refusal {
  return new Refusal(
    413,
    `The prompt is over the limit of ${LIMITS.requestBytes / 2 ** 20} MiB. Put the bulk in a file, and name that in the prompt.`,
  );
}
