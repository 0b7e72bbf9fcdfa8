import { existsSync } from "node:fs";
import { fromCallback } from "xstate";
import { messageOf } from "../../contract/refusal.ts";
import type { Run } from "../../contract/run.ts";
import type { PaneChoice, PaneEvent, PaneUpdate, RunInput } from "../../machines/worker/effects.ts";
import { herdr, herdrSocket } from "../../panes/herdr.ts";
import type { Multiplexer } from "../../panes/multiplexer.ts";
import { tmux, tmuxEnv } from "../../panes/tmux.ts";
import type { Env, Environments } from "../../secrets/environments.ts";

const CLOSED = "its pane was closed";

interface Showing {
  multiplexer: Multiplexer;
  keepFailed: boolean;
  /** The calls for one run are made one after another. */
  busy: Promise<void>;
}

/** Gives runs a window. A pane only ever holds a viewer, so nothing that befalls it can reach the worker. */
export class Panes {
  readonly #servers = new Map<string, Multiplexer>();
  readonly #showing = new Map<string, Showing>();
  readonly #closing = new Set<Promise<void>>();
  readonly #environments: Environments;
  readonly #viewer: (runId: string, keepFailed: boolean) => string[];

  constructor(environments: Environments, viewer: (runId: string, keepFailed: boolean) => string[]) {
    this.#environments = environments;
    this.#viewer = viewer;
  }

  readonly actor = fromCallback<PaneUpdate, RunInput>(({ input: { run, launch }, sendBack, receive }) => {
    if (!launch.pane) return;
    const multiplexer = this.#serverFor(launch.pane, this.#environments.of(launch.owner));
    const { keepFailed } = launch.pane;
    const showing: Showing = { multiplexer, keepFailed, busy: Promise.resolve() };
    let waiting: PaneUpdate | null = null;
    let tell = (event: PaneEvent) => sendBack(event);
    // A pane that the user has closed stays closed, under the next daemon too. One that never opened is tried again.
    let opened = run.visibility === multiplexer.visibility || run.visibilityCause === CLOSED;

    const paneOf = async () => {
      const [found, ...late] = await multiplexer.find(run.id);
      for (const pane of late) await multiplexer.finish(pane, false);
      if (!found && opened) throw new Error(CLOSED);
      const pane = found ?? (await multiplexer.open(run.id, this.#viewer(run.id, keepFailed)));
      opened = true;
      return pane;
    };
    const refresh = (update: PaneUpdate) => {
      const queued = waiting !== null;
      waiting = update;
      if (queued) return;
      showing.busy = showing.busy.then(async () => {
        const latest = waiting ?? update;
        waiting = null;
        try {
          await multiplexer.report(await paneOf(), run.id, latest).catch(async (error) => {
            // It may have been closed since it was found, which is then the cause to keep.
            await paneOf();
            throw error;
          });
          tell({ type: "pane", visibility: multiplexer.visibility, cause: null });
        } catch (error) {
          tell({ type: "pane", visibility: "fallback", cause: messageOf(error) });
        }
      });
    };
    this.#showing.set(run.id, showing);
    refresh({ type: "update", state: run.state, blocked: false });
    receive(refresh);
    return () => {
      tell = () => {};
    };
  });

  /** Closes the panes of a run that has ended, even one whose opening timed out and came late. */
  close({ id, outcome, reason }: Run): void {
    const showing = this.#showing.get(id);
    if (!showing) return;
    this.#showing.delete(id);
    const { multiplexer, keepFailed, busy } = showing;
    const keep = keepFailed && outcome !== "succeeded" && reason !== "cancelled";
    const closed = busy
      .then(async () => {
        for (const pane of await multiplexer.find(id)) await multiplexer.finish(pane, keep);
      })
      // A viewer leaves by itself once its run is over, and takes its pane along.
      .catch(() => {})
      .finally(() => this.#closing.delete(closed));
    this.#closing.add(closed);
  }

  async settled(): Promise<void> {
    await Promise.all(this.#closing);
  }

  #serverFor({ kind }: PaneChoice, env: Env): Multiplexer {
    const socket = herdrSocket(env);
    const useHerdr = kind === "auto" ? !env.TMUX && Boolean(env.HERDR_ENV || existsSync(socket)) : kind === "herdr";
    const key = useHerdr ? socket : JSON.stringify(tmuxEnv(env));
    const server = this.#servers.get(key) ?? (useHerdr ? herdr(socket) : tmux(tmuxEnv(env)));
    this.#servers.set(key, server);
    return server;
  }
}
