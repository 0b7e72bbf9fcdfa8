import type { Fault } from "./events.ts";

const anyOf = (...phrases: RegExp[]) => new RegExp(phrases.map(({ source }) => source).join("|"), "i");

/** A plan's allowance, which comes back by itself. */
const USAGE_LIMIT = anyOf(
  /(hour|weekly|session|usage) ?limit(?! is set to)/,
  /(hit|reached) your (?!.{0,30}(spend|credit)).{0,30}limit/,
);
const SHORT_WAIT = /(retry(ing)?|try again) (in|after) \d|per[ -]?min/i;
/** A cap on a key or a plan that takes a person to lift, though it is worded as a limit. */
const CAP = anyOf(
  /\bkey (spend(ing)? )?limit|(spending|billing hard) limit|specified (workspace )?API usage limit/,
  /budget (has been )?exceeded|exceeded_?budget|usage_not_included|upgrade to plus/,
  /(plan|package|subscription|trial) (has |is )?expired|plan (does )?not (yet )?(support|include)/,
);
/** Money, which does not come back by itself. */
const QUOTA = anyOf(
  /insufficient[_ ](quota|credits|balance|funds)|billing_error|payment required/,
  /credit (balance|limit)|spend (limit|cap)|out of (credits|budget|(extra )?usage)/,
  /quota exceeded|exceeded your current quota|exhausted your .{0,20}quota/,
  /(requires more|all available|not enough|no remaining) credits|exceeded_current_quota|arrearage|no resource package/,
  /(free tier|credits?|quota|balance).{0,30} (exhausted|depleted|used up)|(depleted|exceeded) your .{0,30}credits/,
  /(requires|include) (extra )?usage|usage (limit is set to|allocation has been disabled)/,
);
const AUTH = anyOf(
  /authentication[_ ](failed|error|credentials)|unauthori[sz]ed|unauthenticated/,
  /oauth_org_not_allowed|account_on_hold|verification_required/,
  /(invalid|incorrect|missing|no)[ _](x-)?api[ _-]key|api key (is )?(not valid|expired)/,
  /not logged in|run \/login|sign in again|set an auth method/,
  /(token|credentials) (has )?(expired|(been )?revoked)/,
);
const RATE_LIMIT = /rate.?limit|too many requests|resource.{0,12}exhausted|exhausted your capacity/i;
const OVERFLOW = anyOf(
  /(prompt|input|conversation) (is )?too long|request_too_large|too many (input )?tokens|token limit exceeded/,
  /context[_ ]?(length|window|size|limit|overflow)|maximum prompt length|reduce the length of the messages/,
  /input token count.{0,40}exceeds|exceeded model token limit/,
);
/** The provider cannot be reached, drops its reply, or says that it is down. */
const OUTAGE = anyOf(
  /\bE(CONN(REFUSED|RESET|ABORTED)|NOTFOUND|AI_AGAIN|TIMEDOUT|(HOST|NET)UNREACH|PIPE)\b|getaddrinfo|dns error/,
  /connection ?(error|failed|refused|reset|closed|lost|dropped)|(unable to|cannot|failed to) connect/,
  /fetch failed|error sending request|network (error|is unreachable)|waiting for network|socket|other side closed/,
  /timed? ?out|no response|^\W*(API Error: )?terminated|premature close|incomplete json/,
  /stream (disconnected|closed|ended|failed)|finish[_ ]reason/,
  /overloaded|at capacity|high (demand|load)|(service|temporarily) unavailable|bad gateway|server[_ ](had an )?error/,
);
const STATUS = /(?:^\W*|status:? |API Error: |"code": ?)([45]\d\d)\b/;

/**
 * Names the cause of an error that an agent reports as one. Its prose and its tools' output never come here.
 * Providers answer 429 for an empty balance as well as for too many requests, so the words are read before the status.
 */
export function classify(message: string, status: number | null = null, code = ""): Fault {
  const text = `${code} ${message.slice(0, 2000)}`;
  const http = status ?? Number(STATUS.exec(message.slice(0, 2000))?.[1]);
  const fault = (reason: Fault["reason"]) => ({ reason, message });
  if (CAP.test(text)) return fault(SHORT_WAIT.test(text) ? "rate-limit" : "quota");
  if (USAGE_LIMIT.test(text)) return fault("rate-limit");
  if (QUOTA.test(text) || http === 402) return fault(SHORT_WAIT.test(text) ? "rate-limit" : "quota");
  if (http === 429) return fault("rate-limit");
  if (http === 401 || http === 403 || (!(http >= 500) && AUTH.test(text))) return fault("auth");
  if (RATE_LIMIT.test(text)) return fault("rate-limit");
  if (http === 413 || OVERFLOW.test(text)) return { ...fault("provider"), kind: "overflow" };
  const down = http ? http >= 500 || http === 408 : OUTAGE.test(text);
  return down ? { ...fault("provider"), kind: "outage" } : fault("provider");
}
