// What a task keeps of its agent's final messages. Each attempt adds to what the earlier ones said.

import { readReply } from "../../text/agent-report.ts";
import type { TaskFacts, Work } from "./record.ts";

const MOST_ENTRIES = 50;
const ACCOUNT_CHARS = 16_000;

export function withReply(facts: TaskFacts, message: string): Pick<TaskFacts, "summary" | "report"> {
  const { report, landings, attempt } = facts;
  const reply = readReply(message);
  const together = (earlier: string[], later: string[]) => [...new Set([...earlier, ...later])].slice(-MOST_ENTRIES);
  const isRepeat = report.account.endsWith(reply.prose);
  const afterEarlier = (text: string) => [report.account, text].filter(Boolean).join("\n\n");
  // An attempt that only mends finished work, of a conflict say, does not name the whole change.
  const wasFinished = report.isOverruled || !stoppedShort(facts);
  const onlyMends = attempt > 1 && wasFinished && landings.at(-1)?.attempt !== attempt - 1;
  return {
    summary: (report.account === reply.prose ? message.trim() : afterEarlier(message.trim())) || null,
    report: {
      status: reply.status ?? (report.status === "done" && onlyMends ? "done" : null),
      // A question may need all that leads up to it.
      detail:
        reply.status === "blocked" ? reply.prose : reply.detail || (reply.status === "partial" ? reply.prose : ""),
      subject: onlyMends ? (report.subject ?? reply.subject) : (reply.subject ?? report.subject),
      notes: together(report.notes, reply.notes),
      next: together(report.next, reply.next),
      account: isRepeat ? report.account : afterEarlier(reply.prose).slice(0, ACCOUNT_CHARS),
      unfinished: report.unfinished,
    },
  };
}

/** The report once the work is known. What the agent has said of these very files stands until it says otherwise. */
export function reportOn({ id: workId, tip }: Work, report: TaskFacts["report"]): TaskFacts["report"] {
  const { status, detail, unfinished } = report;
  // Outside git, no id tells one piece of work from another.
  if (!tip || report.isOverruled) return report;
  if (status === "partial" || status === "blocked") return { ...report, unfinished: { workId, status, detail } };
  if (status === null && unfinished?.workId === workId)
    return { ...report, status: unfinished.status, detail: unfinished.detail };
  return { ...report, unfinished: undefined };
}

/** Whether the agent has said that the work is not finished. */
export function stoppedShort({ report }: Pick<TaskFacts, "report">): boolean {
  return report.status === "partial" || report.status === "blocked";
}
