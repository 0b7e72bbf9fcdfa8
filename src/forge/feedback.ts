// What an agent is told when its pull request comes back to it.

import { Secrets } from "../secrets/secrets.ts";
import { fenced, QUOTED_AS_DATA } from "../text/quote.ts";
import { oneLine, plainText } from "../text/text.ts";
import { type ForgeCheck, logOf } from "./checks.ts";
import type { Forge } from "./gh.ts";
import { type ChangeRequest, textOf } from "./reviews.ts";

const NOT_READY = "The work is in a pull request, which is not ready to merge";

const MOST_CHECKS = 5;
const REPORT_CHARS = 1500;
const LOG_CHARS = 6000;
/** Shared among the reviews. */
const REVIEW_CHARS = 30_000;

export async function feedbackFor(
  forge: Forge,
  pull: number,
  failed: ForgeCheck[],
  requests: ChangeRequest[],
): Promise<string> {
  const secrets = new Secrets(forge.env);
  const masked = (text: string) => secrets.mask(plainText(text));
  const parts = [
    `${NOT_READY}. Make the changes that it needs in the workspace. Do not push: that is done for you.`,
    QUOTED_AS_DATA,
  ];
  for (const request of requests) {
    const text = `${request.reviewer}: ${await textOf(forge, pull, request)}`;
    parts.push("A reviewer asked for changes:", fenced(masked(text), Math.ceil(REVIEW_CHARS / requests.length)));
  }
  for (const check of failed.slice(0, MOST_CHECKS)) {
    parts.push("A check failed:", fenced(masked(`${check.name}: ${check.report}`), REPORT_CHARS));
    const log = await logOf(forge, check);
    if (log.trim()) parts.push("Its log ended with:", fenced(masked(log.slice(-LOG_CHARS * 8)), LOG_CHARS, "end"));
  }
  const others = failed.slice(MOST_CHECKS).map(({ name }) => oneLine(masked(name)));
  if (others.length > 0) parts.push("These failed too:", fenced(others.join("\n"), REPORT_CHARS));
  return parts.join("\n\n");
}
