import type { AnyMachineSnapshot, AnyStateNode } from "xstate";
import { getStateNodes } from "xstate";

/** The states that are active, outermost first, in the order in which the machine is written. */
export function activeStates({ machine, value }: AnyMachineSnapshot): AnyStateNode[] {
  return [...new Set(getStateNodes(machine.root, value))].sort((a, b) => a.order - b.order);
}

/** What the active states say of themselves in `meta`. Where two say the same thing, the inner one counts. */
export function innermostMeta<Meta>(snapshot: AnyMachineSnapshot): Partial<Meta> {
  return Object.assign({}, ...activeStates(snapshot).map((state) => state.meta));
}
