import type { Fault } from "../../agents/events.ts";
import { plural } from "../../text/text.ts";
import { breachOf } from "./breaches.ts";
import type { ExitReport } from "./effects.ts";
import type { Ending, RunFacts } from "./facts.ts";
import type { Progress } from "./progress-facts.ts";

/** A rejected key or an empty balance that the agent keeps retrying, though no retry can mend it. */
export function hopelessFault({ fault, retryingMs }: Progress): Fault | null {
  return retryingMs !== null && (fault?.reason === "auth" || fault?.reason === "quota") ? fault : null;
}

export function failure({ reason, message }: Fault): Ending {
  return { outcome: "failed", reason, detail: message };
}

/** How a run ended. For an agent, exit 0 proves nothing: several exit 0 after a provider error. */
export function judge(run: RunFacts, { exitCode, guarded, outputLost }: ExitReport): Ending {
  const { abort, result, fault, noise, exitCodeSet, awaiting } = run.progress;
  if (run.kill?.ending) return run.kill.ending;
  if (guarded === "wall") return { outcome: "killed", reason: "wall", detail: breachOf(run, "wall").detail };
  if (guarded === "lease-lost")
    return { outcome: "killed", reason: guarded, detail: "its lease was not renewed in time" };
  if (outputLost && (run.dialect.like ? !result : run.role === "source"))
    return failure({ reason: "lost", message: `how it ended is unknown, since ${outputLost}` });
  const reported = abort ?? (result ? result.fault : fault);
  if (reported) return failure(reported);
  if (run.kill || (guarded === "linger" && result)) return SUCCESS;
  if (exitCode === null) return failure({ reason: "lost", message: "its process is gone and left no exit status" });
  if (result && exitCodeSet && exitCode === 1) return SUCCESS;
  const lastWords = run.dialect.like && noise.last ? ` (${noise.last})` : "";
  if (awaiting) return failure({ reason: "exit", message: `exit code ${exitCode} ${CUT_SHORT[awaiting]}` });
  if (exitCode !== 0) return failure({ reason: "exit", message: `exit code ${exitCode}${lastWords}` });
  if (run.dialect.like && !result) return failure({ reason: "incomplete", message: `no final result${lastWords}` });
  return SUCCESS;
}

export function outputLostWarning(cause: string): string {
  return `Some of its output is lost, since ${cause}. Its silence is not held against it`;
}

export function outputWarnings({ denied, deniedByPerson, skippedLines }: Progress): string[] {
  return [
    ...denied.filter((call) => !deniedByPerson?.includes(call)).map((call) => `Denied for lack of permission: ${call}`),
    ...(skippedLines ? [`${plural(skippedLines, "line")} over 8 MiB stored but not parsed`] : []),
  ];
}

const CUT_SHORT = {
  "after-interrupt": "after its turn was interrupted",
  reply: "before it had replied to a message",
};

const SUCCESS: Ending = { outcome: "succeeded", reason: null, detail: null };
