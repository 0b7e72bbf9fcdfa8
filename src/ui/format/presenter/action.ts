// Something that a person can do. The page draws it as a button and a dialog, and the TUI as a key and a prompt.

import type { Client } from "../../../client/client.ts";
import { messageOf, Refusal } from "../../../contract/refusal.ts";
import type { Caller } from "../../../contract/task.ts";
import { newId } from "../../../text/ids.ts";
import { formatDuration } from "../../../text/units.ts";

/** A frozen daemon accepts a call and never answers. This is longer than any command waits by design. */
const ANSWER_MS = 15_000;

export interface Action {
  /** Names the action and its subject, so that a view can keep what was typed for it. */
  id: string;
  label: string;
  key: string;
  look?: "primary" | "danger";
  /** Without one, the action runs at once. */
  form?: Form;
  run(api: Client, entry: Entry, options: RunOptions): Promise<Done>;
}

/** What the person is asked first. With no fields, it is a confirmation. */
export interface Form {
  title: string;
  /** Paragraphs that say what it is about, and what will happen. */
  about: string[];
  confirm: string;
  text?: { label(choice: string): string; lines?: boolean; initial?: string };
  /** The first option is chosen to begin with. */
  choice?: { label: string; options: { value: string; label: string }[] };
  /** A second text, which may be left empty. Only the page has room for it. */
  extra?: { label: string; example: string };
}

/** What the person has typed and chosen. */
export interface Entry {
  text: string;
  choice: string;
  extra: string;
  /** Sent as the new task's or message's id, so that sending the same entry twice makes one of them. */
  id: string;
}

interface RunOptions {
  signal: AbortSignal;
  /** A terminal's directory and environment. A page has neither. */
  caller?: Caller;
  /** Whether to go on although the daemon lacks variables that the work was given with. */
  force: boolean;
}

interface Done {
  message: string;
  /** The task to show next. */
  taskId?: string;
}

export type Outcome = { done: Done } | { problem: string } | { askAgain: Action };

export function newEntry({ form }: Action): Entry {
  return { text: form?.text?.initial ?? "", choice: form?.choice?.options[0]?.value ?? "", extra: "", id: newId() };
}

export function edited(entry: Entry, changes: Partial<Entry>): Entry {
  return { ...entry, ...changes, id: newId() };
}

/** Runs an action. It never rejects, and never waits for long. */
export async function perform(api: Client, action: Action, entry: Entry, caller?: Caller): Promise<Outcome> {
  const signal = AbortSignal.timeout(ANSWER_MS);
  try {
    return { done: await action.run(api, entry, { signal, caller, force: false }) };
  } catch (error) {
    if (error instanceof Refusal && error.status === 409 && error.field === "env")
      return { askAgain: withoutVariables(action, entry, error.message) };
    if (!signal.aborted) return { problem: messageOf(error) };
    return { problem: `The daemon did not answer in ${formatDuration(ANSWER_MS)}. It may still do this if it wakes.` };
  }
}

function withoutVariables(action: Action, entry: Entry, warning: string): Action {
  return {
    ...action,
    look: "danger",
    form: { title: "Go on without its variables?", about: [warning], confirm: "Go on without them" },
    run: (api, _, options) => action.run(api, entry, { ...options, force: true }),
  };
}
