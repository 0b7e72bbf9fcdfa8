import { hash } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import type { WebSocket } from "ws";
import type { Status } from "../contract/status.ts";
import type { Backend } from "./handler.ts";
import { statusJson } from "./status-json.ts";

const INTERVAL_MS = 100;
/** After this much has been sent, requests get a turn. */
const BYTES_PER_TURN = 2 ** 20;

/**
 * Sends the status to its subscribers when it changes. Much of it changes with no journal row, so it is read ten times
 * a second and compared, but only while there is a subscriber.
 */
export class StatusPush {
  readonly #backend: Pick<Backend, "status" | "journal">;
  /** For each subscriber, the fingerprint of the last status that it was sent. */
  readonly #sent = new Map<WebSocket, string>();
  #pushing: Promise<void> | undefined;

  constructor(backend: Pick<Backend, "status" | "journal">) {
    this.#backend = backend;
  }

  /** `known` is the status that the subscriber already has. */
  add(socket: WebSocket, known: Status): void {
    this.#sent.set(socket, fingerprint(known));
    this.#pushing ??= this.#pushWhileWanted();
  }

  remove(socket: WebSocket): void {
    this.#sent.delete(socket);
  }

  /** The longer a round takes, the longer the pause after it, so that subscribers cannot crowd the watchdog out. */
  async #pushWhileWanted(): Promise<void> {
    for (let tookMs = 0; this.#sent.size > 0; ) {
      await new Promise((resolve) => setTimeout(resolve, Math.max(INTERVAL_MS, 2 * tookMs)));
      const began = performance.now();
      await this.#push();
      tookMs = performance.now() - began;
    }
    this.#pushing = undefined;
  }

  async #push(): Promise<void> {
    let status: Status;
    try {
      status = this.#backend.status();
    } catch {
      // The subscribers must not take their last status for the present one, and the daemon must not crash.
      for (const socket of this.#sent.keys()) socket.terminate();
      return;
    }
    const current = fingerprint(status);
    const head = `{"type":"status","seq":${this.#backend.journal.lastSeq()},"status":`;
    let message: Buffer | undefined;
    let sentBytes = 0;
    // One that subscribes meanwhile has a later status already.
    for (const [socket, last] of [...this.#sent]) {
      // A subscriber that is behind is skipped, and gets the latest status once it has caught up.
      if (last === current || socket.bufferedAmount > 0 || !this.#sent.has(socket)) continue;
      message ??= statusJson(status, head, "}");
      socket.send(message, { binary: false });
      this.#sent.set(socket, current);
      sentBytes += message.length;
      if (sentBytes < BYTES_PER_TURN) continue;
      sentBytes = 0;
      await setImmediate();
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
  return hash("sha1", JSON.stringify([rest, steadyWorkers, lastLoop && { ...lastLoop, elapsedMs: null }]));
}
