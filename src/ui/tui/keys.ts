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

export const HINTS = "x kill  r retry  p pause  a add  ⏎ attach  e explain  ? help  q quit";

export const HELP = [
  "↑ ↓  j k     Select a row, or scroll",
  "PgUp PgDn    The same, ten at a time",
  "Home End     The first, the last (also g and G)",
  "Tab          Go to the next list",
  "Enter        Attach: the selected output on the whole screen, read-only",
  "e            Explain why the run ended, or where it stands",
  "x            Kill the task. It asks first",
  "r            Retry a task that has ended",
  "p            Pause the queue, or resume it or a halted loop",
  "a            Add a task. Tab picks the agent, or a shell command",
  "Esc          Go back",
  "q  Ctrl-C    Quit. The workers go on",
];
