const KEY = "session";

export interface Session {
  token: string;
  readOnly: boolean;
}

/** The token is kept for this tab alone, and the ticket that it was traded for is removed from the URL. */
export async function signIn(): Promise<Session> {
  const ticket = ticketInUrl();
  const known: Session | null = JSON.parse(sessionStorage.getItem(KEY) ?? "null");
  if (!ticket) {
    if (known) return known;
    throw new Error("This tab is not signed in. Run this in your project:");
  }
  history.replaceState(null, "", "/");
  const response = await fetch("/tickets/redeem", { method: "POST", headers: { authorization: `Bearer ${ticket}` } });
  const answer = await response.json();
  const session: Session | null = response.ok ? answer : known;
  if (!session) throw new Error(answer.detail);
  sessionStorage.setItem(KEY, JSON.stringify(session));
  return session;
}

export function ticketInUrl(): string | undefined {
  return /^#ticket=([\w-]+)/.exec(location.hash)?.[1];
}
