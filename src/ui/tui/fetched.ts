import { useEffect, useRef, useState } from "react";
import { throttled } from "../../client/live.ts";
import { messageOf, Refusal } from "../../contract/refusal.ts";

/** The answer of `load` about `subject`, asked for again whenever `revision` changes. With no subject, nothing is asked. */
export function useFetched<T>(subject: string | null, load: () => Promise<T>, revision: unknown) {
  const [fetched, setFetched] = useState<{ subject: string; value?: T; problem?: string }>();
  const refresh = useRef(() => {});
  // biome-ignore lint/correctness/useExhaustiveDependencies: `load` is a new function at each draw, for the same subject
  useEffect(() => {
    if (subject === null) return;
    const left = new AbortController();
    refresh.current = throttled(left.signal, async () => {
      const answer = await load().then(
        (value) => ({ value }),
        (error) => (error instanceof Refusal ? { problem: messageOf(error) } : Promise.reject(error)),
      );
      if (!left.signal.aborted) setFetched({ subject, ...answer });
    });
    return () => left.abort();
  }, [subject]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: these are there to run it again
  useEffect(() => refresh.current(), [subject, revision]);
  return fetched?.subject === subject ? fetched : undefined;
}
