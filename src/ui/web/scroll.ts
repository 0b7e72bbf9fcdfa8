// A new page opens at its top, and Back returns to the place that was left.

import { useEffect } from "preact/hooks";

/** A page's content comes after the page, so its place is sought for this long. */
const PATIENCE_MS = 3000;

/** On a phone the whole document scrolls, and on a desktop only its main area. */
function scroller(): Element | null {
  const main = document.querySelector("main");
  return main && main.scrollHeight > main.clientHeight + 1 ? main : document.scrollingElement;
}

/** `page` changes when another page opens. The place is kept in the browser's entry for the page. */
export function useScrollMemory(page: string): void {
  // biome-ignore lint/correctness/useExhaustiveDependencies: it runs when another page opens
  useEffect(() => {
    history.scrollRestoration = "manual";
    const left = new AbortController();
    const listening = { signal: left.signal, capture: true, passive: true };
    const top: number = history.state?.top ?? 0;
    let until = performance.now() + PATIENCE_MS;
    const restore = () => {
      if (left.signal.aborted || performance.now() > until) return;
      scroller()?.scrollTo(0, top);
      if (Math.abs((scroller()?.scrollTop ?? 0) - top) > 1) requestAnimationFrame(restore);
    };
    restore();
    for (const event of ["wheel", "touchstart", "keydown"]) addEventListener(event, () => (until = 0), listening);
    addEventListener("click", () => history.replaceState({ top: scroller()?.scrollTop }, ""), listening);
    return () => left.abort();
  }, [page]);
}
