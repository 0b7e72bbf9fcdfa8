const KEY = "token";

/** Resolves to the token. It is kept for this tab alone, and the ticket that it was traded for is removed from the URL. */
export async function signIn(): Promise<string> {
  const ticket = ticketInUrl();
  const known = sessionStorage.getItem(KEY);
  if (!ticket) {
    if (known) return known;
    throw new Error("This tab is not signed in. Run this in your project:");
  }
  history.replaceState(null, "", "/");
  const response = await fetch("/tickets/redeem", { method: "POST", headers: { authorization: `Bearer ${ticket}` } });
  const { token = known, detail }: { token?: string | null; detail?: string } = await response.json();
  if (!token) throw new Error(detail);
  sessionStorage.setItem(KEY, token);
  return token;
}

export function ticketInUrl(): string | undefined {
  return /^#ticket=([\w-]+)/.exec(location.hash)?.[1];
}
