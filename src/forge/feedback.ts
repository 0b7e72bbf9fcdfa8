// What an agent is told when its pull request comes back to it.

import type { Secrets } from "../secrets/secrets.ts";
import { fenced, QUOTED_AS_DATA } from "../text/quote.ts";
import { oneLine, plainText } from "../text/text.ts";
import { ForgeRefusal } from "./errors.ts";
import type { ChangeRequest, ForgeCheck } from "./forge.ts";

const NOT_READY = "The work is in a pull request, which is not ready to merge";

const MOST_CHECKS = 5;
const REPORT_CHARS = 1500;
const LOG_CHARS = 6000;
/** Shared among the reviews. */
const REVIEW_CHARS = 30_000;

export async function feedbackFor(failed: ForgeCheck[], requests: ChangeRequest[], secrets: Secrets): Promise<string> {
  const masked = (text: string) => secrets.mask(plainText(text));
  const parts = [
    `${NOT_READY}. Make the changes that it needs in the workspace. Do not push: that is done for you.`,
    QUOTED_AS_DATA,
  ];
  for (const request of requests) {
    const text = `${request.reviewer}: ${await textOf(request)}`;
    parts.push("A reviewer asked for changes:", fenced(masked(text), Math.ceil(REVIEW_CHARS / requests.length)));
  }
  for (const check of failed.slice(0, MOST_CHECKS)) {
    parts.push("A check failed:", fenced(masked(`${check.name}: ${check.report}`), REPORT_CHARS));
    const log = await logOf(check);
    if (log.trim()) parts.push("Its log ended with:", fenced(masked(log.slice(-LOG_CHARS * 8)), LOG_CHARS, "end"));
  }
  const others = failed.slice(MOST_CHECKS).map(({ name }) => oneLine(masked(name)));
  if (others.length > 0) parts.push("These failed too:", fenced(others.join("\n"), REPORT_CHARS));
  return parts.join("\n\n");
}

async function textOf(request: ChangeRequest): Promise<string> {
  const comments = (await request.comments()).map(({ path, line, body }) =>
    path ? `${path}${line ? `:${line}` : ""}: ${body}` : body,
  );
  return comments.filter(Boolean).join("\n\n");
}

/** Empty if the log has expired, or may not be read. */
async function logOf(check: ForgeCheck): Promise<string> {
  return (await check.log?.().catch((error) => (error instanceof ForgeRefusal ? "" : Promise.reject(error)))) ?? "";
}
