import { useEffect, useState } from "preact/hooks";

/** What is selected. It lives in the address's fragment, so Back and reloading work. */
export interface Route {
  kind: "loop" | "task" | "run";
  id: string;
}

export const LOOP: Route = { kind: "loop", id: "" };

export function hrefOf({ kind, id }: Route): string {
  return kind === "loop" ? "#loop" : `#${kind}?${new URLSearchParams({ id })}`;
}

export function useRoute(): Route | null {
  const [fragment, setFragment] = useState(location.hash);
  useEffect(() => {
    const follow = () => setFragment(location.hash);
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  const [kind, query] = fragment.slice(1).split("?");
  const id = new URLSearchParams(query).get("id");
  if (kind === "loop") return LOOP;
  return (kind === "task" || kind === "run") && id ? { kind, id } : null;
}
