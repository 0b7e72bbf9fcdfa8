import { basename } from "node:path";
import { type ActorRefFrom, createActor, fromPromise, waitFor } from "xstate";
import { Timers } from "../actors/timers.ts";
import { messageOf } from "../contract/refusal.ts";
import type { Row } from "../contract/row.ts";
import type { Status } from "../contract/status.ts";
import { courierMachine, type Undelivered } from "../machines/courier.ts";
import { runBriefly } from "../os/brief-command.ts";
import { shortHash } from "../os/project.ts";
import type { Services } from "../project/services.ts";
import type { NotifyTarget } from "../settings/values.ts";
import { isoTime } from "../text/units.ts";
import { NOTICE_EVENTS, noticeOf } from "./notice.ts";
import { postWebhook } from "./webhook.ts";

/** An idle target's place is saved this often, which bounds what the next daemon has to read. */
const ROWS_PER_SAVE = 1000;
const DAY_MS = 24 * 3_600_000;

interface Courier {
  target: NotifyTarget;
  actor: ActorRefFrom<typeof courierMachine>;
  /** The last row that it has dealt with. */
  place: number;
  release?: () => void;
}

type NotifierServices = Pick<Services, "root" | "store" | "config" | "clock" | "health">;

/** Tells each `notify` target of the journal's rows that matter to it. Its place there is stored, so a crash loses nothing. */
export class Notifier {
  readonly #services: NotifierServices;
  readonly #keepAlive: () => () => void;
  /** By a hash of the target, whose URL is a secret. */
  readonly #couriers = new Map<string, Courier>();
  #targets: NotifyTarget[] | undefined;

  /** `keepAlive` keeps an idle daemon from leaving, until the function that it returns is called. */
  constructor(services: NotifierServices, keepAlive: () => () => void) {
    this.#services = services;
    this.#keepAlive = keepAlive;
  }

  start(): void {
    const { journal } = this.#services.store;
    this.#followConfig(journal.lastSeq());
    journal.subscribe((row) => {
      this.#followConfig(row.seq - 1);
      for (const courier of this.#couriers.values()) {
        if (wants(courier.target, row)) courier.actor.send({ type: "notice", due: dueOf(row) });
        else if (row.seq % ROWS_PER_SAVE === 0 && courier.actor.getSnapshot().matches("idle"))
          this.#move(courier, row.seq);
      }
    });
  }

  undelivered(): Status["undelivered"] {
    return [...this.#couriers.values()].flatMap(({ target, actor }) => {
      const { due, last } = actor.getSnapshot().context;
      const since = isoTime(due[0]?.at ?? 0);
      return last ? { target: nameOf(target), count: due.length, since, problem: last.problem } : [];
    });
  }

  /** Resolves once no notice is on its way. */
  settled(): Promise<unknown> {
    return Promise.all(
      [...this.#couriers.values()].map(({ actor }) => waitFor(actor, (now) => !now.matches("sending"))),
    );
  }

  /** Gives each target a courier. One that is new is told of what comes after the row `seq`. */
  #followConfig(seq: number): void {
    const { config, store } = this.#services;
    if (config.current.notify === this.#targets) return;
    this.#targets = config.current.notify;
    const targets = new Map((this.#targets ?? []).map((target) => [shortHash(JSON.stringify(target), 16), target]));
    for (const [key, { actor, release }] of this.#couriers) {
      if (targets.has(key)) continue;
      actor.stop();
      release?.();
      this.#couriers.delete(key);
    }
    const places = store.note("notified") ?? {};
    for (const [key, target] of targets)
      if (!this.#couriers.has(key)) this.#couriers.set(key, this.#newCourier(target, places[key] ?? seq, seq));
    this.#save();
  }

  #newCourier(target: NotifyTarget, place: number, lastSeq: number): Courier {
    const { store, clock, health } = this.#services;
    const due = store.journal
      .read({ after: place, event: NOTICE_EVENTS, limit: Number.MAX_SAFE_INTEGER })
      .filter((row) => row.seq <= lastSeq && wants(target, row))
      .map(dueOf);
    const machine = courierMachine.provide({
      actors: {
        send: fromPromise(({ input }) => this.#send(target, input).catch((error) => ({ problem: messageOf(error) }))),
      },
      actions: {
        settle: (_, { seq, lost }) => {
          if (lost) health.report("notices", `A notification to ${nameOf(target)} was given up: ${lost}.`, DAY_MS);
          this.#move(courier, seq);
        },
      },
    });
    const actor = createActor(machine, { input: { time: clock, due }, clock: new Timers(clock, () => {}) });
    const courier: Courier = { target, actor, place };
    actor.subscribe((now) => {
      if (now.matches("idle")) courier.release?.();
      courier.release = now.matches("idle") ? undefined : (courier.release ?? this.#keepAlive());
    });
    actor.start();
    return courier;
  }

  async #send({ webhook, format, command = "" }: NotifyTarget, seq: number): Promise<Undelivered | null> {
    const { store, root } = this.#services;
    const [row] = store.journal.read({ after: seq - 1, limit: 1 });
    const notice = row?.seq === seq && noticeOf(row);
    if (!notice) return { problem: "retention has removed it from the journal", isFinal: true };
    const project = basename(root);
    const id = `${shortHash(root + row.ts)}-${seq}`;
    const body = { ...row, ...notice, id, project, text: `unwedge (${project}): ${notice.text}` };
    if (webhook) return postWebhook(webhook, format, body);
    const input = `${JSON.stringify(body)}\n`;
    const { exitCode } = await runBriefly("/bin/sh", ["-c", command], { cwd: root, stdout: "ignore", input });
    if (exitCode === 0) return null;
    return { problem: exitCode === undefined ? "its command did not finish" : `its command exited ${exitCode}` };
  }

  #move(courier: Courier, seq: number): void {
    courier.place = seq;
    this.#save();
  }

  #save(): void {
    const places = [...this.#couriers].map(([key, { place }]) => [key, place]);
    this.#services.store.saveNote("notified", Object.fromEntries(places));
  }
}

function wants({ on }: NotifyTarget, row: Row): boolean {
  const notice = noticeOf(row);
  return notice !== null && (on?.includes(notice.event) ?? true);
}

function dueOf({ seq, ts }: Row) {
  return { seq, at: Date.parse(ts) };
}

function nameOf({ webhook }: NotifyTarget): string {
  return webhook ? `the webhook at ${new URL(webhook).host}` : "a command";
}
