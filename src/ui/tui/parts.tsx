/** @jsxImportSource react */
// The pieces that the screen is made of. All text passes through `Line` or `Lines`, which leave no control code in it.

import { Box, Text } from "ink";
import { Children } from "react";
import { oneLine, plainText } from "../../text/text.ts";
import type { Tone } from "../format/tone.ts";
import type { Cell } from "./cell.ts";
import type { Window } from "./layout.ts";
import type { Item } from "./lists.ts";

export function ListView({ window, selected, stale }: { window: Window; selected?: Item; stale: boolean }) {
  const { list, from, count } = window;
  const total = `${list.total}${list.hasMore ? "+" : ""}`;
  const extent = count > 0 && count < list.total ? `${from + 1}–${from + count} of ${total}` : total;
  const marker = (on: boolean): Cell => ({ text: on ? "›" : "", width: 1, tone: "cyan" });
  const cellsOf = (item: Item) => item.cells().map((cell): Cell => (stale ? { ...cell, tone: "dim" } : cell));
  return (
    <>
      <Title name={list.name} about={[stale ? `${extent}, stale` : extent, list.about].filter(Boolean).join(" · ")} />
      {count > 0 && <Line cells={[marker(false), ...list.heads]} />}
      {list.items.slice(from, from + count).map((item) => (
        <Line key={item.key} cells={[marker(item === selected), ...cellsOf(item)]} bold={item === selected} />
      ))}
    </>
  );
}

/** A heading, with a rule to the right edge. */
export function Title({ name, about = "" }: { name: string; about?: string }) {
  const sides = { borderLeft: false, borderRight: false, borderBottom: false };
  return (
    <Box height={1} flexShrink={0} columnGap={1}>
      <Text wrap="truncate">
        <Text bold color="cyan">
          {oneLine(name)}
        </Text>
        {about && ` ${oneLine(about)}`}
      </Text>
      <Box flexGrow={1} borderStyle="single" borderDimColor {...sides} />
    </Box>
  );
}

export function Line({ cells, bold }: { cells: Cell[]; bold?: boolean }) {
  const boxes = cells.map(({ text, tone, width }) => (
    // biome-ignore lint/correctness/useJsxKeyInIterable: cells never change places, and `toArray` keys them by theirs
    <Box overflowX="hidden" {...(width === undefined ? { flexGrow: 1, flexBasis: 0 } : { width, flexShrink: 0 })}>
      <Text wrap="truncate" bold={bold} {...styleOf(tone)}>
        {oneLine(text, 300)}
      </Text>
    </Box>
  ));
  return (
    <Box height={1} flexShrink={0} columnGap={1} overflow="hidden">
      {Children.toArray(boxes)}
    </Box>
  );
}

/** Lines that already fit the screen, with their spaces kept. */
export function Lines({ lines }: { lines: Cell[] }) {
  const boxes = lines.map(({ text, tone }) => (
    // biome-ignore lint/correctness/useJsxKeyInIterable: `toArray` keys them by their places
    <Box height={1} flexShrink={0}>
      <Text wrap="truncate" {...styleOf(tone)}>
        {plainText(text)}
      </Text>
    </Box>
  ));
  return Children.toArray(boxes);
}

function styleOf(tone: Tone | undefined) {
  return tone === "dim" ? { dimColor: true } : tone === "bold" ? { bold: true } : { color: tone };
}
