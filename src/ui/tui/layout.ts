import type { Item, List } from "./lists.ts";

/** The lines that a list's title and column heads take. */
const CHROME = 2;
/** How many needs and workers are shown before any other list gets a row. */
const FIRST_ROWS = 4;

/** The part of a list that is on the screen. */
export interface Window {
  list: List;
  from: number;
  count: number;
}

/** Shares `height` lines between the lists and the output. The selected row is always among those shown. */
export function layOut(lists: List[], selected: Item | undefined, height: number) {
  const indexIn = (list: List) => (selected ? list.items.indexOf(selected) : -1);
  const windows = lists.map((list): Window => ({ list, from: 0, count: 0 }));
  const focused = windows.filter(({ list }) => indexIn(list) >= 0);
  const urgent = windows.filter(({ list }) => list.name === "Workers" || list.name === "Needs you");
  let free = height - lists.length;
  const grow = (window: Window, reserve: number) => {
    const cost = window.count === 0 ? CHROME : 1;
    if (window.count === window.list.items.length || free - cost < reserve) return false;
    free -= cost;
    window.count += 1;
    return true;
  };

  for (const window of focused) grow(window, -Infinity);
  const reserve = Math.floor(height * 0.25);
  for (let row = 0; row < FIRST_ROWS; row++) for (const window of urgent) grow(window, reserve);
  // Needs, workers and the list in use grow faster than the rest, until only the output's share is left.
  const turns = [...windows, ...urgent, ...focused];
  while (turns.filter((window) => grow(window, reserve)).length > 0);
  for (const window of focused) {
    const { list, count } = window;
    window.from = Math.max(0, Math.min(indexIn(list) - Math.floor(count / 2), list.items.length - count));
  }
  return { windows, outputHeight: Math.max(0, free) };
}
