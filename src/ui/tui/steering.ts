import { caller } from "../../client/caller.ts";
import type { Client } from "../../client/client.ts";
import type { DashboardState } from "../../client/live.ts";
import { messageOf } from "../../contract/refusal.ts";
import { explanationLines } from "../format/explanation.ts";
import { type Action, type Entry, newEntry, perform } from "../format/presenter/action.ts";
import { addAction, loopActions, pauseAction, WAKE } from "../format/presenter/loop-actions.ts";
import type { Cell } from "./cell.ts";
import { HELP } from "./keys.ts";
import type { Item, List, Search } from "./lists.ts";
import type { TaskText } from "./task-text.ts";
import { typed, typedEntry } from "./typing.ts";

/** What the screen shows. `top` and `back` are how far it is scrolled, from its start and from its end. */
export type Mode =
  | { name: "lists" }
  | { name: "attached"; back: number }
  | { name: "page"; title: string; lines: string[]; top: number }
  | { name: "task"; id: string; top: number };

/** What is being asked on the last lines. It keeps its action, since the selection may move meanwhile. */
export type Prompt = { name: "action"; action: Action; entry: Entry } | { name: "search"; text: string };

/** What is on the screen when a key is pressed. */
export interface Scene {
  state: DashboardState;
  /** The search that `lists` were drawn for. */
  search: Search | null;
  lists: List[];
  /** The open task's page, once it has been fetched. */
  taskText: TaskText | undefined;
  /** Where the next page of the search starts, if there is one. */
  nextPage: number | null;
  /** How far back the attached output can be scrolled. */
  outputLines: number;
}

const LISTS: Mode = { name: "lists" };
const MOVES: Record<string, number> = {
  ...{ upArrow: -1, k: -1, pageUp: -10, home: -Infinity, g: -Infinity },
  ...{ downArrow: 1, j: 1, pageDown: 10, end: Infinity, G: Infinity },
};
const WAITING: Cell = { text: "Waiting for the daemon…", tone: "dim" };

/** Turns keys into a selection, a mode and calls to the daemon. */
export class Steering {
  mode = LISTS;
  prompt: Prompt | null = null;
  /** While there is one, its results take the place of the lists. */
  search: Search | null = null;
  /** The outcome of the last key. */
  notice: Cell | null = null;
  readonly #client: Client;
  readonly #on: { change(): void; quit(): void };
  /** What was typed for each action, until it has been sent. */
  readonly #drafts = new Map<string, Entry>();
  /** The ids of the actions that the daemon has yet to answer. */
  readonly #sent = new Set<string>();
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

  /** The actions of the open task, or else of the selected row. */
  actions({ lists, taskText }: Scene): Action[] {
    return (this.mode.name === "task" ? taskText?.actions : this.selected(lists)?.actions()) ?? [];
  }

  press(key: string, scene: Scene): void {
    this.notice = null;
    if (key === "pasteStart" || key === "pasteEnd") this.#pasting = key === "pasteStart";
    else if (key === "ctrl-c") this.#on.quit();
    else if (this.prompt) this.prompt = this.#answer(key, this.prompt);
    // Pasted characters must not act as shortcuts.
    else if (!this.#pasting)
      this.mode = this.#obey(key, scene.search === this.search ? scene : { ...scene, lists: [] });
    this.#on.change();
  }

  #obey(key: string, scene: Scene): Mode {
    const { mode } = this;
    const move = MOVES[key] ?? 0;
    if (mode.name !== "lists" && ["escape", "q", "return"].includes(key)) return LISTS;
    if (mode.name === "page") return { ...mode, top: within(mode.top + move, mode.lines.length) };
    if (mode.name === "attached") return { ...mode, back: within(mode.back - move, scene.outputLines) };
    if (mode.name === "lists") this.#select(key, scene.lists);

    const { status, hosts } = scene.state;
    const general = status ? [pauseAction(status), addAction(status, hosts), WAKE, ...loopActions(status)] : [];
    const action = [...this.actions(scene), ...general].find((candidate) => candidate.key === key);
    if (action) this.#start(action);
    if (mode.name === "task") return { ...mode, top: within(mode.top + move, scene.taskText?.lines.length ?? 0) };
    return (action ? undefined : this.#navigate(key, scene)) ?? LISTS;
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

  #navigate(key: string, { lists, nextPage }: Scene): Mode | undefined {
    const { task, run, opensStory } = this.selected(lists) ?? {};
    const { search } = this;
    if (key === "?") return { name: "page", title: "Keys", lines: HELP, top: 0 };
    if (task && (key === "s" || (key === "return" && (opensStory || !run))))
      return { name: "task", id: task.id, top: 0 };
    if (key === "return" && run) return { name: "attached", back: 0 };

    if (key === "/") this.prompt = { name: "search", text: search?.words ?? "" };
    else if (search && (key === "escape" || key === "q")) this.search = null;
    else if (search && key === "]" && nextPage && nextPage !== search.starts.at(-1))
      this.search = { ...search, starts: [...search.starts, nextPage] };
    else if (search && key === "[") this.search = { ...search, starts: search.starts.slice(0, -1) };
    else if (key === "q") this.#on.quit();
    else if (key === "e" && run) this.#explain(run.id);
    else if (key === "S") this.notice = { text: "No loop is at work.", tone: "yellow" };
    else if (key === "R" || key === "D") this.notice = { text: "No loop is halted.", tone: "yellow" };
    else if (key in REFUSALS) this.notice = { text: task ? `Task ${task.id} ${REFUSALS[key]}.` : NONE, tone: "yellow" };
  }

  #start(action: Action): void {
    const entry = this.#drafts.get(action.id) ?? newEntry(action);
    if (action.form) this.prompt = { name: "action", action, entry };
    else void this.#send(action, entry);
  }

  /** Returns the prompt as it stands after the key, or null once it is over. */
  #answer(key: string, prompt: Prompt): Prompt | null {
    const entered = key === "return" && !this.#pasting;
    if (key === "escape") return null;
    if (prompt.name === "search") {
      if (!entered) return { ...prompt, text: typed(prompt.text, key, this.#pasting) };
      this.search = { words: prompt.text.trim(), starts: [] };
      return null;
    }
    const { action } = prompt;
    const { text, choice } = action.form ?? {};
    if (!text && this.#pasting) return prompt;
    if (text ? entered && prompt.entry.text.trim() : key === "y") void this.#send(action, prompt.entry);
    else if (text || (choice && key === "tab")) {
      const entry = typedEntry(prompt.entry, action, key, this.#pasting);
      if (text) this.#drafts.set(action.id, entry);
      return { ...prompt, entry };
    }
    return null;
  }

  async #send(action: Action, entry: Entry): Promise<void> {
    this.notice = WAITING;
    if (this.#sent.has(action.id)) return;
    this.#sent.add(action.id);
    const outcome = await perform(this.#client, action, entry, caller());
    this.#sent.delete(action.id);
    this.notice = "problem" in outcome ? { text: outcome.problem, tone: "red" } : null;
    if ("askAgain" in outcome) this.prompt ??= { name: "action", action: outcome.askAgain, entry };
    if ("done" in outcome) {
      if (this.#drafts.get(action.id) === entry) this.#drafts.delete(action.id);
      this.notice = { text: outcome.done.message, tone: "green" };
    }
    this.#on.change();
  }

  #explain(runId: string): void {
    this.notice = WAITING;
    void this.#client
      .explain(runId)
      .then(explanationLines)
      .then(
        (lines) => {
          this.notice = null;
          if (this.mode.name === "lists") this.mode = { name: "page", title: `Explain ${runId}`, lines, top: 0 };
        },
        (error) => {
          this.notice = { text: messageOf(error), tone: "red" };
        },
      )
      .then(this.#on.change);
  }
}

const NONE = "No task is selected.";
/** Why a key does nothing to the selected task. */
const REFUSALS: Record<string, string> = {
  x: "has no run here to kill",
  r: "has not ended",
  e: "has not run",
  m: "takes no message here",
  U: "has no landed commit to undo",
  A: "has nothing to approve or allow",
};

function within(index: number, length: number): number {
  return Math.max(0, Math.min(index, length - 1));
}
