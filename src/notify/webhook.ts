import { setTimeout } from "node:timers/promises";
import type { NotifyTarget } from "../settings/values.ts";
import { oneLine } from "../text/text.ts";

const TIMEOUT_MS = 10_000;
const RETRY_AFTER_MS = [0, 500, 2000];
const LONGEST_RETRY_AFTER_MS = 10_000;
/** Discord refuses a longer message. */
const DISCORD_CHARACTERS = 2000;
/** ntfy makes an attachment of a message over 4,096 bytes, and a character takes up to 3. */
const NTFY_CHARACTERS = 1300;

type Format = NonNullable<NotifyTarget["format"]>;

/** Posts a notification, and tries again if the server is down or busy. The URL is itself a secret, so no error names it. */
export async function postWebhook(url: string, format: Format | undefined, notice: { text: string }): Promise<void> {
  const request = requestFor(format ?? formatOf(new URL(url)), notice);
  let problem = "";
  let askedToWaitMs = 0;
  for (const waitMs of RETRY_AFTER_MS) {
    await setTimeout(Math.max(waitMs, Math.min(askedToWaitMs, LONGEST_RETRY_AFTER_MS)));
    const init = { method: "POST", ...request, signal: AbortSignal.timeout(TIMEOUT_MS) };
    const response = await fetch(url, init).catch(() => null);
    await response?.body?.cancel();
    if (response?.ok) return;
    problem = response ? `the webhook answered ${response.status}` : "the webhook did not answer";
    if (response && response.status < 500 && response.status !== 429) break;
    askedToWaitMs = Number(response?.headers.get("retry-after")) * 1000 || 0;
  }
  throw new Error(problem);
}

function formatOf({ hostname, pathname }: URL): Format {
  if (hostname === "hooks.slack.com") return "slack";
  if (/(^|\.)discord(app)?\.com$/.test(hostname)) return pathname.endsWith("/slack") ? "slack" : "discord";
  return hostname.startsWith("ntfy.") ? "ntfy" : "json";
}

/** An agent's words must stay text: they may not mention anyone, or pass for a link. */
function requestFor(format: Format, notice: { text: string }): { body: string; headers: Record<string, string> } {
  const json = (body: object) => ({ body: JSON.stringify(body), headers: { "content-type": "application/json" } });
  const { text } = notice;
  const discord = { content: oneLine(text, DISCORD_CHARACTERS), allowed_mentions: { parse: [] } };
  switch (format) {
    case "slack":
      return json({
        text: text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;"),
        mrkdwn: false,
      });
    case "discord":
      return json(discord);
    case "ntfy":
      return {
        body: oneLine(text, NTFY_CHARACTERS),
        headers: { "content-type": "text/plain; charset=utf-8", title: "unwedge" },
      };
    case "json":
      // Many chat servers take Slack's `text` or Discord's `content`.
      return json({ ...notice, ...discord, text: text.replaceAll("<", "‹").replaceAll(">", "›") });
  }
}
