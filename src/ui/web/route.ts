import { useEffect, useState } from "preact/hooks";

const KINDS = ["overview", "review", "tasks", "loop", "task", "run"] as const;

/** What is shown. It lives in the address's fragment, so Back and reloading work. */
export interface Route {
  kind: (typeof KINDS)[number];
  /** Of the task or the run. */
  id?: string;
  /** `chart` shows a task's statechart in place of its story, and `raw` a run's own streams. */
  view?: string;
  /** The `seq` of the step that the person has gone back to. */
  step?: string;
  /** The search: its words, its status, and where its page starts. */
  q?: string;
  status?: string;
  before?: string;
}

const OVERVIEW: Route = { kind: "overview" };

export function hrefOf({ kind, ...rest }: Route): string {
  const given = Object.entries(rest).filter(([, value]) => value);
  return given.length > 0 ? `#${kind}?${new URLSearchParams(given)}` : `#${kind}`;
}

export function currentRoute(): Route {
  const [name, query] = location.hash.slice(1).split("?");
  const kind = KINDS.find((known) => known === name);
  const route = kind && { ...Object.fromEntries(new URLSearchParams(query)), kind };
  return route && ("id" in route || (kind !== "task" && kind !== "run")) ? route : OVERVIEW;
}

/** Changes details of the page that is shown, without adding to the browser's history. */
export function amendRoute(changes: Partial<Route>): void {
  location.replace(hrefOf({ ...currentRoute(), ...changes }));
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const follow = () => setRoute(currentRoute());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
