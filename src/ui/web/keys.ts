// A control names its own shortcut in `aria-keyshortcuts`, so a key works exactly when its button does.

export const SHORTCUTS = [
  ["j k", "Select the next or the previous row"],
  ["[ ]", "Step back or forward through the transitions"],
  ["/", "Filter the rows"],
  ["x", "Kill the selected task"],
  ["r", "Retry it"],
  ["e", "Explain the selected run"],
  ["a", "Add a task"],
  ["p", "Pause or resume the queue"],
  ["t", "Switch between light and dark"],
  ["?", "Show these keys"],
] as const;

export function onShortcut(event: KeyboardEvent): void {
  const { key, target, ctrlKey, metaKey, altKey } = event;
  const typing = target instanceof Element && target.closest("dialog, textarea, select, input:not([type=range])");
  if (typing || metaKey || ctrlKey !== altKey) return;
  if (key === "j" || key === "k") {
    const next = neighbour(document.querySelector("nav"), "[aria-current]", key === "j" ? 1 : -1);
    next?.focus();
    next?.click();
    return;
  }
  const control = document.querySelector<HTMLElement>(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
  if (!control) return;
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
  const links = [...(list?.querySelectorAll("a") ?? [])];
  return links[Math.max(0, links.findIndex((link) => link.matches(current)) + by)];
}
