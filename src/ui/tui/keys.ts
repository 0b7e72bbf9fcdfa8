import type { Key } from "ink";

const NAMED = ["upArrow", "downArrow", "pageUp", "pageDown", "home", "end", "escape", "tab", "return"] as const;
const CONTROLS: Record<string, string> = {
  ...{ "\r": "return", "\n": "return", "\t": "tab", "\x7f": "backspace", "\b": "backspace" },
  ...{ "\x03": "ctrl-c", "\x15": "ctrl-u" },
};

/** Splits ink's input into keys, each a character or a name. Keys that are pressed quickly arrive as one string. */
export function keysOf(input: string, key: Key): string[] {
  if (input === "[200~") return ["pasteStart"];
  if (input === "[201~") return ["pasteEnd"];
  const named = NAMED.find((name) => key[name]);
  if (named) return [named];
  if (key.backspace || key.delete) return ["backspace"];
  if (key.ctrl) return [`ctrl-${input}`];
  return key.meta ? [] : [...input].map((character) => CONTROLS[character] ?? character);
}

export const HELP = [
  "↑ ↓  j k     Select a row, or scroll. PgUp, PgDn, Home (g), End (G) go further",
  "Tab          Go to the next list",
  "s            The task's story: prompt, attempts, checks, messages and diff",
  "Enter        Attach to the selected output. On a need or a result, its story",
  "e            Explain why the run ended, or where it stands",
  "/            Search every task. ] and [ turn the pages",
  "",
  "m            Tell the task something, or answer its last message",
  "A  N         Approve its work, or allow or answer its request; deny the request",
  "+            Extend one of its budgets. Tab picks which",
  "x  r         Kill the task; retry one that has ended",
  "U  d         Undo one that has landed; dismiss its failure",
  "",
  "a            Add a task. Tab picks the agent, or a shell command",
  "p            Pause the queue, or undo the pause",
  "W            Work a queue that is not being worked",
  "S  R  D      Stop the loop; resume it; dismiss its halt",
  "",
  "Esc          Go back. What was typed is kept",
  "q  Ctrl-C    Quit. The workers go on",
];
