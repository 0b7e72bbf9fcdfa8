import { Box, Text } from "ink";
import { PLAIN } from "../../contract/run.ts";
import { oneLine, plainText } from "../../text/text.ts";
import type { Cell } from "./cell.ts";
import { HINTS } from "./keys.ts";
import { styleOf } from "./parts.tsx";
import type { Mode } from "./steering.ts";

/** The last line: a question, the outcome of the last key, or the keys that apply. */
export function Footer({ mode, notice }: { mode: Mode; notice: Cell | null }) {
  if (mode.name === "adding") return <Entry {...mode} />;
  const { text, tone } = wordsOf(mode, notice);
  return (
    <Text wrap="truncate" {...styleOf(tone)}>
      {text}
    </Text>
  );
}

function wordsOf(mode: Mode, notice: Cell | null): Cell {
  if (mode.name === "killing")
    return { text: `Kill ${oneLine(mode.task.id, 24)} (${oneLine(mode.task.title, 40)})? y/N`, tone: "red" };
  if (notice) return { ...notice, text: oneLine(notice.text) };
  return { text: mode.name === "lists" ? HINTS : "↑↓ scroll  Esc back", tone: "dim" };
}

function Entry({ agents: [agent = PLAIN, next], text }: Mode & { name: "adding" }) {
  const hint = `${agent === PLAIN ? "a shell command" : "a prompt"}${next ? `; Tab for ${oneLine(next)}` : ""}`;
  return (
    <Box height={1}>
      <Box flexShrink={0}>
        <Text color="cyan">{`Add for ${oneLine(agent, 20)}: `}</Text>
      </Box>
      <Text wrap="truncate-start">
        {plainText(text.slice(-500)).replace(/\s/g, " ")}█{!text && <Text dimColor>{` ${hint}`}</Text>}
      </Text>
    </Box>
  );
}
