// The order that tasks give themselves, by naming each other's ids.

import { oneLine } from "../text/text.ts";
import { ancestorsOf, type Entry, groupBy, refusalAt } from "./model.ts";
import { idOf, mentionedIds } from "./names.ts";
import type { Placed } from "./order.ts";
import { awaitedIds, blockedIds, requiredIds } from "./remarks.ts";

/** Adds to each task's `after`. An id that is passed over holds nothing back. */
export function addReferences(placed: Placed[], passedOver: Entry[], file: string): void {
  const byId = groupBy(placed, ({ entry }) => idOf(entry.text));
  const ignored = new Set(passedOver.map(({ text }) => idOf(text)));
  const textOf = ({ entry }: Placed) => ("item" in entry ? entry.content() : `${entry.text}\n${entry.content()}`);
  // Where each phase counts from 1, "Step 2" could be any of them.
  const named = (ids: string[]) => ids.flatMap((id) => (byId.get(id)?.length === 1 ? (byId.get(id) ?? []) : []));

  const blocks = placed.flatMap((one) => named(blockedIds(textOf(one))).map((blocked) => ({ one, blocked })));
  const blockersOf = groupBy(blocks, ({ blocked }) => blocked);

  const declared = placed.map((one) => {
    const required = requiredIds(one.entry.text).flatMap(({ id, written }) => {
      if (byId.has(id) || ignored.has(id)) return byId.get(id)?.at(-1) ?? [];
      const problem = `depends on ${oneLine(written, 60)}, but no task has that id. Correct it, or remove it.`;
      throw refusalAt(file, one.entry.line, problem);
    });
    const awaited = [...named(awaitedIds(textOf(one))), ...(blockersOf.get(one) ?? []).map((block) => block.one)];
    return { one, needs: [...required, ...awaited.filter((other) => canWait(one, other))] };
  });
  // In any language, a task that names an earlier one most likely builds on it. Not so if the file is out of order.
  const isInOrder = declared.every(({ one, needs }) => needs.every(({ entry }) => entry.line < one.entry.line));
  for (const { one, needs } of declared) {
    const mentioned = isInOrder ? named(mentionedIds(textOf(one))) : [];
    const earlier = mentioned.filter((other) => other.entry.line < one.entry.line && canWait(one, other));
    one.task.after.push([...needs, ...earlier].map(({ task }) => task));
  }
}

/** An item comes before those that it is nested in. */
function canWait({ entry }: Placed, other: Placed): boolean {
  return entry !== other.entry && !("item" in entry && ancestorsOf(entry).some((outer) => outer === other.entry));
}
