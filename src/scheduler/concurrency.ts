import type { Services } from "../project/services.ts";
import { resolveDaemon } from "../settings/resolve.ts";

type Sources = Pick<Services, "flags" | "config" | "store">;

/** What `unwedge set` chose outlasts the daemon, until the flag of `serve` or unwedge.yaml says something new. */
export function daemonConcurrency({ flags, config, store }: Sources): number {
  const chosen = store.note("concurrency");
  const stillHolds =
    chosen && (flags.concurrency ?? chosen.flag) === chosen.flag && config.current.concurrency === chosen.file;
  return stillHolds ? chosen.value : resolveDaemon(flags, config.current).concurrency;
}

export function saveConcurrency({ flags, config, store }: Sources, value: number): void {
  store.saveNote("concurrency", { value, flag: flags.concurrency, file: config.current.concurrency });
}
