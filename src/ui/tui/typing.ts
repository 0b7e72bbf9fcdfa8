// What a key does to a line that is being typed.

import { type Action, type Entry, edited } from "../format/presenter/action.ts";

export function typed(text: string, key: string, pasting: boolean): string {
  if ([...key].length === 1) return text + key;
  if (pasting) return text + (key === "return" ? "\n" : key === "tab" ? "\t" : "");
  if (key === "backspace") return [...text].slice(0, -1).join("");
  return key === "ctrl-u" ? "" : text;
}

/** Tab takes the form's next option, and other keys edit its text. */
export function typedEntry(entry: Entry, action: Action, key: string, pasting: boolean): Entry {
  if (key !== "tab" || pasting) return edited(action.form, entry, { text: typed(entry.text, key, pasting) });
  return edited(action.form, entry, { choice: nextOption(entry, action)?.value ?? entry.choice });
}

export function nextOption({ choice }: Entry, { form }: Action) {
  const options = form?.choice?.options ?? [];
  return options.length > 1 ? options[(options.findIndex(({ value }) => value === choice) + 1) % options.length] : null;
}
