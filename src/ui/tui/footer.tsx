/** @jsxImportSource react */
import { Box, Text } from "ink";
import { oneLine, plainText } from "../../text/text.ts";
import { wrapped } from "../../text/wrap.ts";
import type { Action } from "../format/presenter/action.ts";
import type { Cell } from "./cell.ts";
import { Lines } from "./parts.tsx";
import type { Mode, Prompt } from "./steering.ts";
import { nextOption } from "./typing.ts";

export interface FooterProps {
  mode: Mode;
  prompt: Prompt | null;
  notice: Cell | null;
  searching: boolean;
  /** Of the open task, or the selected row. */
  actions: Action[];
  columns: number;
  rows: number;
}

/** The last lines: a question, the outcome of the last key, or the keys that apply. A typed line follows them. */
export function footerOf({ mode, prompt, notice, searching, actions, columns, rows }: FooterProps) {
  const say = (text: string, tone: Cell["tone"]) => wrapped(text, columns).map((line): Cell => ({ text: line, tone }));
  if (prompt?.name === "search")
    return { lines: [], input: { label: "Search", text: prompt.text, hint: "words, or none for every task" } };
  if (!prompt?.action.form)
    return { lines: notice ? say(oneLine(notice.text, 3 * columns), notice.tone) : [hints(mode, searching, actions)] };

  const { action, entry } = prompt;
  const { title, about, quote, text, choice } = prompt.action.form;
  const next = nextOption(entry, action);
  const chosen = choice?.options.find(({ value }) => value === entry.choice)?.label;
  const whole = [...about, ...(quote ? [quote] : [])].flatMap((paragraph) => say(paragraph, undefined));
  const room = Math.max(1, rows - 6);
  const lines = [
    ...whole.slice(0, room),
    ...(whole.length > room ? say(`… and ${whole.length - room} more lines. The task's page has them.`, "yellow") : []),
    ...(choice ? say(`${choice.label}: ${chosen}${next ? ` (Tab for ${next.label})` : ""}`, "dim") : []),
  ];
  if (text)
    return { lines: [...say(title, "bold"), ...lines], input: { label: text.label(entry.choice), text: entry.text } };
  return { lines: [...lines, ...say(`${title} y/N`, action.look === "danger" ? "red" : "yellow")] };
}

export function Footer({ lines, input }: { lines: Cell[]; input?: { label: string; text: string; hint?: string } }) {
  return (
    <>
      <Lines lines={lines} />
      {input && (
        <Box height={1}>
          <Box flexShrink={0}>
            <Text color="cyan">{`${input.label}: `}</Text>
          </Box>
          <Text wrap="truncate-start">
            {plainText(input.text.slice(-500)).replace(/\s/g, " ")}█
            {!input.text && <Text dimColor>{` ${input.hint ?? ""}`}</Text>}
          </Text>
        </Box>
      )}
    </>
  );
}

function hints(mode: Mode, searching: boolean, actions: Action[]): Cell {
  const firsts = actions.filter((action) => actions.find(({ key }) => key === action.key) === action);
  const ofTask = firsts.map(({ key, label }) => `${key} ${label.toLowerCase()}`);
  const scroll = ["↑↓ scroll", "Esc back"];
  const keys = {
    lists: searching
      ? [...ofTask, "⏎ open", "[ ] pages", "Esc back"]
      : [...ofTask, "s story", "/ search", "? help", "q quit"],
    task: [...ofTask, ...scroll],
    page: scroll,
    attached: scroll,
  };
  return { text: keys[mode.name].join("  "), tone: "dim" };
}
