// Which rows of the journal a person is told of, and in which words.

import type { Row, RowEvent } from "../contract/row.ts";
import type { NotifyTarget } from "../settings/values.ts";
import { plural } from "../text/text.ts";
import { formatDollars } from "../text/units.ts";

export interface Notice {
  event: NonNullable<NotifyTarget["on"]>[number];
  text: string;
}

/** The kinds of row of which `noticeOf` may make a notice. */
export const NOTICE_EVENTS: RowEvent[] = [
  "transition",
  "blocked",
  "approval",
  "question",
  "pull-request",
  "parked",
  "task",
  "run-ended",
  "loop-ended",
];

export function noticeOf(row: Row): Notice | null {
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
