import type { Undelivered } from "../machines/courier.ts";
import type { NotifyTarget } from "../settings/values.ts";
import { oneLine } from "../text/text.ts";

const TIMEOUT_MS = 10_000;
/** These refuse the message itself. Any other failure may pass, such as a 404 while the receiver is deployed. */
const FINAL_STATUSES = [400, 413, 422];
/** Discord refuses a longer message. */
const DISCORD_CHARACTERS = 2000;
/** ntfy makes an attachment of a message over 4,096 bytes, and a character takes up to 3. */
const NTFY_CHARACTERS = 1300;

type Format = NonNullable<NotifyTarget["format"]>;

/** Resolves to null if the notice arrived. The URL is itself a secret, so no problem names it. */
export async function postWebhook(
  url: string,
  format: Format | undefined,
  notice: { text: string },
): Promise<Undelivered | null> {
  const request = requestFor(format ?? formatOf(new URL(url)), notice);
  const response = await fetch(url, { method: "POST", ...request, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(
    () => null,
  );
  if (!response) return { problem: "it did not answer" };
  await response.body?.cancel();
  const { ok, status, headers } = response;
  const waitMs = Number(headers.get("retry-after")) * 1000 || 0;
  return ok ? null : { problem: `it answered ${status}`, isFinal: FINAL_STATUSES.includes(status), waitMs };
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
