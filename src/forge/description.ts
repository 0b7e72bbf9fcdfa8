// The text of a pull request. What an agent or a user wrote is fenced, so that it mentions nobody and closes no issue.

import type { Secrets } from "../secrets/secrets.ts";
import { fenced } from "../text/quote.ts";
import { plainText } from "../text/text.ts";

const SUMMARY_CHARS = 20_000;
const RECORD_CHARS = 8000;
const [START, END] = ["<!-- unwedge -->", "<!-- /unwedge -->"];

/** `record` is the lines that say which checks ran and what the task cost. */
export function describe(summary: string | null, record: string[], secrets: Secrets): string {
  const said = summary ? `### Summary\n\n${fenced(clean(summary, secrets), SUMMARY_CHARS)}\n\n` : "";
  return said + section(record, secrets);
}

/** Brings the record up to date. The rest stays as it is, since a person may have edited it. */
export function withRecord(body: string, record: string[], secrets: Secrets): string {
  const [start, end] = [body.lastIndexOf(START), body.lastIndexOf(END)];
  if (start < 0 || end < start) return body;
  return body.slice(0, start) + section(record, secrets) + body.slice(end + END.length);
}

function section(record: string[], secrets: Secrets): string {
  return `${START}\n### Checks and cost\n\n${fenced(clean(record.join("\n"), secrets), RECORD_CHARS)}\n${END}`;
}

function clean(text: string, secrets: Secrets): string {
  return (
    secrets
      .mask(plainText(text))
      .replace(/<!--(?= \/?unwedge -->)/g, "<!-")
      // GitLab takes a line such as "/merge" for a command. That must not depend on how it reads our fence.
      .replace(/^\//gm, " /")
  );
}
