import { messageOf, Refusal } from "../contract/refusal.ts";

const { STATUS_CODES } = process.getBuiltinModule("node:http");

/** The HTTP reply for an error, as `application/problem+json` (RFC 9457). */
export function problemOf(error: unknown) {
  const { status, message, field } = error instanceof Refusal ? error : new Refusal(500, messageOf(error));
  return {
    status,
    headers: {
      "content-type": "application/problem+json",
      ...(status === 401 ? { "www-authenticate": "Bearer" } : {}),
    },
    body: JSON.stringify({ type: "about:blank", title: STATUS_CODES[status], status, detail: message, field }),
  };
}
