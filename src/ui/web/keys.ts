// A control names its own shortcut in `aria-keyshortcuts`, so a key works exactly when its button does.

export const SHORTCUTS = [
  ["o l c", "Open the overview, the list of tasks or the loop's statechart"],
  ["v n b", "Review the night; go on to its next task; go back"],
  ["j k", "Open the next or the previous row of the sidebar"],
  ["/", "Search the tasks. Esc leaves the box"],
  ["m", "Tell the task something, or answer it"],
  ["A N", "Approve its work or allow its request; deny the request"],
  ["+", "Extend one of its budgets"],
  ["x r d", "Kill it; retry it; dismiss its failure"],
  ["e", "Explain the run"],
  ["[ ]", "Step back or forward through a statechart"],
  ["a", "Add a task"],
  ["p", "Pause the queue, or undo the pause"],
  ["W", "Work a queue that is not being worked"],
  ["S R D", "Stop the loop; resume it; dismiss its halt"],
  ["t", "Switch between light and dark"],
  ["?", "Show these keys"],
] as const;

export function onShortcut(event: KeyboardEvent): void {
  const { key, target, ctrlKey, metaKey, altKey } = event;
  const typing = target instanceof Element && target.closest("dialog, textarea, select, input:not([type=range])");
  if (typing || metaKey || ctrlKey !== altKey) return;
  if (key === "j" || key === "k") {
    const next = neighbour(document.querySelector("nav.lists"), "[aria-current]", key === "j" ? 1 : -1);
    next?.focus();
    next?.click();
    return;
  }
  const control = document.querySelector<HTMLElement>(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
  // A key that is held down would undo what it has just done, or do it to the next task too.
  if (!control || (event.repeat && !"[]".includes(key))) return;
  event.preventDefault();
  control.focus();
  control.click();
}

/** A long list of links is one stop for Tab, and the arrow keys move within it. */
export function onArrow(event: KeyboardEvent & { currentTarget: Element }): void {
  const by = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
  if (!by || event.altKey || !(event.target instanceof HTMLAnchorElement)) return;
  event.preventDefault();
  neighbour(event.currentTarget, ":focus", by)?.focus();
}

function neighbour(list: Element | null, current: string, by: number): HTMLElement | undefined {
  const links = [...(list?.querySelectorAll<HTMLElement>("a:not(.more)") ?? [])];
  return links[Math.max(0, links.findIndex((link) => link.matches(current)) + by)];
}
