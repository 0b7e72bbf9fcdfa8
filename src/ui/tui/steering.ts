import type { Client } from "../../client/client.ts";
import type { DashboardState } from "../../client/live.ts";
import { messageOf } from "../../contract/refusal.ts";
import { PLAIN } from "../../contract/run.ts";
import type { Caller } from "../../contract/task.ts";
import { explanationLines } from "../format/explanation.ts";
import { holdUpOf } from "../format/status.ts";
import type { Cell } from "./cell.ts";
import { HELP } from "./keys.ts";
import type { Item, List } from "./lists.ts";

/** What the keys mean now. A confirmation keeps the task that it is about, since the selection may move meanwhile. */
export type Mode =
  | { name: "lists" }
  | { name: "attached"; back: number }
  | { name: "page"; title: string; lines: string[]; top: number }
  | { name: "killing"; task: NonNullable<Item["task"]> }
  | { name: "adding"; agents: string[]; text: string };

/** What is on the screen when a key is pressed. */
export interface Scene {
  state: DashboardState;
  lists: List[];
  /** How far back the attached output can be scrolled. */
  outputLines: number;
}

const LISTS: Mode = { name: "lists" };
const MOVES: Record<string, number> = {
  ...{ upArrow: -1, k: -1, pageUp: -10, home: -Infinity, g: -Infinity },
  ...{ downArrow: 1, j: 1, pageDown: 10, end: Infinity, G: Infinity },
};

/** Turns keys into a selection, a mode and calls to the daemon. */
export class Steering {
  mode = LISTS;
  /** The outcome of the last key. */
  notice: Cell | null = null;
  readonly #client: Client;
  readonly #on: { change(): void; quit(): void };
  #selection: string | undefined;
  #pasting = false;

  constructor(client: Client, on: { change(): void; quit(): void }) {
    this.#client = client;
    this.#on = on;
  }

  /** The selected row. It is the first task until the user chooses one, and whenever the chosen one is gone. */
  selected(lists: List[]): Item | undefined {
    const items = lists.flatMap((list) => list.items);
    return items.find(({ key }) => key === this.#selection) ?? items.find(({ task }) => task);
  }

  press(key: string, scene: Scene): void {
    this.notice = null;
    if (key === "pasteStart" || key === "pasteEnd") this.#pasting = key === "pasteStart";
    else if (key === "ctrl-c") this.#on.quit();
    else if (this.mode.name === "adding") this.mode = this.#type(key, this.mode);
    // Pasted characters must not act as shortcuts.
    else if (!this.#pasting) this.mode = this.#obey(key, scene);
    this.#on.change();
  }

  #obey(key: string, scene: Scene): Mode {
    const { mode } = this;
    if (mode.name === "killing") {
      const { id } = mode.task;
      if (key === "y") this.#ask(this.#client.cancel(id), () => `Task ${id} is being killed.`);
      return LISTS;
    }
    const move = MOVES[key] ?? 0;
    if (mode.name !== "lists" && ["escape", "q", "return"].includes(key)) return LISTS;
    if (mode.name === "page") return { ...mode, top: within(mode.top + move, mode.lines.length) };
    if (mode.name === "attached") return { ...mode, back: within(mode.back - move, scene.outputLines) };
    this.#select(key, scene.lists);
    return this.#command(key, scene) ?? LISTS;
  }

  #select(key: string, lists: List[]): void {
    const item = this.selected(lists);
    const items = lists.flatMap((list) => list.items);
    const at = item ? items.indexOf(item) : 0;
    const firsts = lists.flatMap((list) => list.items[0] ?? []);
    const next =
      key === "tab"
        ? (firsts.find((first) => items.indexOf(first) > at) ?? firsts[0])
        : items[within(at + (MOVES[key] ?? 0), items.length)];
    this.#selection = next?.key;
  }

  #command(key: string, { lists, state: { status, hosts } }: Scene): Mode | undefined {
    const client = this.#client;
    const { task, run } = this.selected(lists) ?? {};
    if (key === "?") return { name: "page", title: "Keys", lines: HELP, top: 0 };
    if (key === "a") {
      const agents = new Set(hosts.flatMap((host) => host.agents).filter((agent) => agent !== PLAIN));
      return { name: "adding", agents: [...agents, PLAIN], text: "" };
    }
    if (key === "x" && task) return { name: "killing", task };
    if (key === "return" && run) return { name: "attached", back: 0 };

    if (key === "q") this.#on.quit();
    else if (key === "p" && status && holdUpOf(status))
      this.#ask(client.resume({ caller: caller() }), () => "Resumed.");
    else if (key === "p") this.#ask(client.pause(), () => "Paused. Press p to resume.");
    else if (key === "r" && task)
      this.#ask(client.retry(task.id, { caller: caller() }), ({ id }) => `Queued ${id} again.`);
    else if (key === "e" && run) this.#explain(run.id);
    else if (["x", "r", "e", "return"].includes(key))
      this.notice = { text: task ? `Task ${task.id} has not run.` : "No task is selected.", tone: "yellow" };
  }

  #type(key: string, mode: Mode & { name: "adding" }): Mode {
    const { agents, text } = mode;
    if ([...key].length === 1) return { ...mode, text: text + key };
    if (this.#pasting) return { ...mode, text: text + (key === "return" ? "\n" : key === "tab" ? "\t" : "") };
    if (key === "backspace") return { ...mode, text: [...text].slice(0, -1).join("") };
    if (key === "ctrl-u") return { ...mode, text: "" };
    if (key === "tab") return { ...mode, agents: [...agents.slice(1), ...agents.slice(0, 1)] };
    if (key === "escape") return LISTS;
    if (key !== "return" || !text.trim()) return mode;
    const work = agents[0] === PLAIN ? { command: ["sh", "-c", text] } : { agent: agents[0], prompt: text };
    this.#ask(this.#client.submit({ ...work, caller: caller() }), ({ id }) => `Queued ${id}.`);
    return LISTS;
  }

  #explain(runId: string): void {
    this.#ask(this.#client.explain(runId), (explanation) => {
      const lines = explanationLines(explanation);
      if (this.mode.name === "lists") this.mode = { name: "page", title: `Explain ${runId}`, lines, top: 0 };
      return null;
    });
  }

  #ask<T>(call: Promise<T>, tell: (answer: T) => string | null): void {
    this.notice = { text: "Waiting for the daemon…", tone: "dim" };
    void call
      .then(tell)
      .then(
        (text): Cell | null => (text ? { text, tone: "green" } : null),
        (error): Cell => ({ text: messageOf(error), tone: "red" }),
      )
      .then((notice) => {
        this.notice = notice;
        this.#on.change();
      });
  }
}

function within(index: number, length: number): number {
  return Math.max(0, Math.min(index, length - 1));
}

function caller(): Caller {
  return { cwd: process.cwd(), env: process.env as Caller["env"] };
}
