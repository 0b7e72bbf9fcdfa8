// Something that a person can do. The page draws it as a button and a dialog, and the TUI as a key and a prompt.

import type { Client } from "../../../client/client.ts";
import { messageOf, Refusal } from "../../../contract/refusal.ts";
import type { Caller } from "../../../contract/task.ts";
import { newId } from "../../../text/ids.ts";
import { formatDuration } from "../../../text/units.ts";

/** A frozen daemon accepts a call and never answers. This is longer than any command waits by design. */
const ANSWER_MS = 15_000;

/** What to ask when the daemon refuses unless it is forced, by the field that it names. */
const WARNINGS: Record<string, Pick<Form, "title" | "confirm">> = {
  env: { title: "Go on without its variables?", confirm: "Go on without them" },
  budgets: { title: "End its run?", confirm: "Set it, and end the run" },
};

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
  /** An agent's words, to be shown exactly. */
  quote?: string;
  confirm: string;
  text?: { label(choice: string): string; lines?: boolean; initial?(choice: string): string };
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
  /** Whether to go on in spite of one of the daemon's `WARNINGS`. */
  force: boolean;
}

interface Done {
  message: string;
  /** The task to show next. */
  taskId?: string;
}

export type Outcome = { done: Done } | { problem: string } | { askAgain: Action };

export function newEntry({ form }: Action): Entry {
  const choice = form?.choice?.options[0]?.value ?? "";
  return { text: form?.text?.initial?.(choice) ?? "", choice, extra: "", id: newId() };
}

/** Where each choice proposes its own text, another choice replaces the text too. */
export function edited(form: Form | undefined, entry: Entry, changes: Partial<Entry>): Entry {
  const proposed = changes.choice === undefined ? undefined : form?.text?.initial?.(changes.choice);
  return { ...entry, text: proposed ?? entry.text, ...changes, id: newId() };
}

/** Runs an action. It never rejects, and never waits for long. */
export async function perform(api: Client, action: Action, entry: Entry, caller?: Caller): Promise<Outcome> {
  if (action.form?.text && !entry.text.trim()) return { problem: "Type something first: spaces alone will not do." };
  const signal = AbortSignal.timeout(ANSWER_MS);
  try {
    return { done: await action.run(api, entry, { signal, caller, force: false }) };
  } catch (error) {
    const warning = error instanceof Refusal && error.status === 409 && WARNINGS[error.field ?? ""];
    if (warning) return { askAgain: forced(action, entry, { ...warning, about: [error.message] }) };
    if (!signal.aborted) return { problem: withoutFieldName(error) };
    return { problem: `The daemon did not answer in ${formatDuration(ANSWER_MS)}. It may still do this if it wakes.` };
  }
}

/** The person has filled in a form, and knows nothing of the request's fields. */
function withoutFieldName(error: unknown): string {
  const prefix = error instanceof Refusal ? `${error.field}: ` : null;
  const message = messageOf(error);
  if (!prefix || !message.startsWith(prefix)) return message;
  return message.slice(prefix.length).replace(/^./, (first) => first.toUpperCase());
}

function forced(action: Action, entry: Entry, form: Form): Action {
  return {
    ...action,
    look: "danger",
    form,
    run: (api, _, options) => action.run(api, entry, { ...options, force: true }),
  };
}
