import type { WebSocket } from "ws";
import type { Status } from "../contract/status.ts";
import type { Backend } from "./handler.ts";

const INTERVAL_MS = 100;

/**
 * Sends the status to its subscribers when it changes. Much of it changes with no journal row, so it is read ten times
 * a second and compared, but only while there is a subscriber.
 */
export class StatusPush {
  readonly #backend: Pick<Backend, "status" | "journal">;
  /** For each subscriber, the fingerprint of the last status that it was sent. */
  readonly #sent = new Map<WebSocket, string>();
  #timer: NodeJS.Timeout | undefined;

  constructor(backend: Pick<Backend, "status" | "journal">) {
    this.#backend = backend;
  }

  /** `known` is the status that the subscriber already has. */
  add(socket: WebSocket, known: Status): void {
    this.#sent.set(socket, fingerprint(known));
    this.#timer ??= setInterval(() => this.#push(), INTERVAL_MS);
  }

  remove(socket: WebSocket): void {
    this.#sent.delete(socket);
    if (this.#sent.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #push(): void {
    let status: Status;
    try {
      status = this.#backend.status();
    } catch {
      // The subscribers must not take their last status for the present one, and the daemon must not crash.
      for (const socket of this.#sent.keys()) socket.terminate();
      return;
    }
    const current = fingerprint(status);
    let message: string | undefined;
    for (const [socket, last] of this.#sent) {
      // A subscriber that is behind is skipped, and gets the latest status once it has caught up.
      if (last === current || socket.bufferedAmount > 0) continue;
      message ??= JSON.stringify({ type: "status", seq: this.#backend.journal.lastSeq(), status });
      socket.send(message);
      this.#sent.set(socket, current);
    }
  }
}

/** The status without the fields that change by the mere passing of time. */
function fingerprint({ now, uptimeMs, lastLoop, workers, ...rest }: Status): string {
  // A deadline's time is worked out from two clocks, so it wobbles by a millisecond. When it really moves, the
  // worker's last output, last progress or limit has changed too.
  const steadyWorkers = workers.map(({ wedges, lostMs, deadline, ...run }) => ({
    ...run,
    deadline: deadline && { ...deadline, at: null },
    lostSeconds: Math.floor(lostMs / 1000),
  }));
  return JSON.stringify([rest, steadyWorkers, lastLoop && { ...lastLoop, elapsedMs: null }]);
}
