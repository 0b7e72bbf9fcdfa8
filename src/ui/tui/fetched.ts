import { useEffect, useRef, useState } from "react";
import { type Fetched, refetcher } from "../../client/live.ts";

/** The answer of `load` about `subject`, asked for again whenever `revision` changes. With no subject, nothing is asked. */
export function useFetched<T>(subject: string | null, load: () => Promise<T>, revision: unknown) {
  const [fetched, setFetched] = useState<Fetched<T> & { subject: string }>();
  const refresh = useRef(() => {});
  // biome-ignore lint/correctness/useExhaustiveDependencies: `load` is a new function at each draw, for the same subject
  useEffect(() => {
    if (subject === null) return;
    const left = new AbortController();
    refresh.current = refetcher(left.signal, load, (answer) => setFetched({ subject, ...answer }));
    return () => left.abort();
  }, [subject]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: these are there to run it again
  useEffect(() => refresh.current(), [subject, revision]);
  return fetched?.subject === subject ? fetched : undefined;
}
