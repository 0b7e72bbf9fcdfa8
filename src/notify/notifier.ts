import { messageOf } from "../contract/refusal.ts";
import type { Row } from "../contract/row.ts";
import { runBriefly } from "../os/brief-command.ts";
import type { NotifyTarget } from "../settings/config.ts";
import { plural } from "../text/text.ts";
import { formatDollars } from "../text/units.ts";
import { postWebhook } from "./webhook.ts";

const MOST_IN_FLIGHT = 50;

interface Notice {
  event: NonNullable<NotifyTarget["on"]>[number];
  text: string;
}

/** Tells people of journal rows that matter to them. Nothing ever waits for it but the daemon's exit, briefly. */
export class Notifier {
  readonly #inFlight = new Set<Promise<void>>();
  readonly #project: { name: string; root: string };
  readonly #targets: () => NotifyTarget[];
  readonly #warn: (message: string) => void;

  constructor(project: { name: string; root: string }, targets: () => NotifyTarget[], warn: (message: string) => void) {
    this.#project = project;
    this.#targets = targets;
    this.#warn = warn;
  }

  take(row: Row): void {
    const notice = noticeOf(row);
    if (!notice) return;
    const { name } = this.#project;
    const body = { ...row, ...notice, project: name, text: `unwedge (${name}): ${notice.text}` };
    for (const target of this.#targets().filter(({ on }) => on?.includes(notice.event) ?? true)) {
      if (this.#inFlight.size >= MOST_IN_FLIGHT) {
        this.#warn(`A "${notice.event}" notification was dropped: too many are under way.`);
        continue;
      }
      const delivery = (
        target.webhook ? postWebhook(target.webhook, target.format, body) : this.#run(target.command ?? "", body)
      )
        .catch((error) => this.#warn(`A "${notice.event}" notification failed: ${messageOf(error)}`))
        .finally(() => this.#inFlight.delete(delivery));
      this.#inFlight.add(delivery);
    }
  }

  async settled(): Promise<void> {
    await Promise.all(this.#inFlight);
  }

  async #run(command: string, body: Notice): Promise<void> {
    const options = { cwd: this.#project.root, stdout: "ignore", input: `${JSON.stringify(body)}\n` } as const;
    const { exitCode } = await runBriefly("/bin/sh", ["-c", command], options);
    if (exitCode !== 0)
      throw new Error(exitCode === undefined ? "its command did not finish" : `its command exited ${exitCode}`);
  }
}

function noticeOf(row: Row): Notice | null {
  switch (row.event) {
    case "transition":
      return row.to === "wedged" ? { event: "wedged", text: `run ${row.runId} is wedged: ${row.detail}` } : null;
    case "blocked": {
      const how = row.toAnswer ? `\nTo answer: ${row.toAnswer}` : "";
      return { event: "blocked", text: `run ${row.runId} waits for a person: ${row.detail}${how}` };
    }
    case "approval":
      return {
        event: "blocked",
        text: `"${row.title}" waits for approval: \`unwedge diff ${row.taskId}\`, then \`unwedge approve ${row.taskId}\``,
      };
    case "question":
      return {
        event: "blocked",
        text: `"${row.title}" waits for an answer: ${row.question}\nTo answer: unwedge tell ${row.taskId} 'YOUR ANSWER'`,
      };
    case "pull-request":
      return row.needs ? { event: "blocked", text: row.needs } : null;
    case "parked":
      return { event: "parked", text: `${row.agent} is parked until ${row.until}: ${row.detail}` };
    case "task":
      return row.status === "failed"
        ? { event: "failed", text: `"${row.title}" failed (${row.reason}): ${row.detail}` }
        : null;
    case "run-ended": {
      const { role, outcome, reason, title, detail } = row.run;
      const failedHook = role.startsWith("after") && outcome !== "succeeded" && reason !== "cancelled";
      return failedHook
        ? { event: "failed", text: `the ${role} hook \`${title}\` of task ${row.taskId} failed: ${detail}` }
        : null;
    }
    case "loop-ended": {
      const { stopped, detail, iterations, usage } = row.loop;
      const cost = usage.costUsd === null ? "" : ` and ${formatDollars(usage.costUsd)}`;
      return {
        event: "finished",
        text: `the loop stopped (${stopped}) after ${plural(iterations, "iteration")}${cost}: ${detail}`,
      };
    }
    default:
      return null;
  }
}
