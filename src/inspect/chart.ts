import type { AnyStateMachine, AnyStateNode, AnyTransitionDefinition } from "xstate";
import type { Chart, MachineName } from "../contract/chart.ts";
import { driverMachine } from "../machines/driver/machine.ts";
import { taskMachine } from "../machines/task/machine.ts";
import { workerMachine } from "../machines/worker/machine.ts";

export const MACHINES: Record<MachineName, AnyStateMachine> = {
  worker: workerMachine,
  iteration: taskMachine,
  loop: driverMachine,
};

/** A machine as a graph, read from the machine itself. */
export function chartOf(name: MachineName): Chart {
  const { root } = MACHINES[name];
  const nodes = descendants(root);
  return {
    name,
    nodes: nodes.map((node) => ({
      id: stateId(node),
      key: node.key,
      parent: stateId(node.parent ?? root),
      type: node.type,
      initial: node.parent?.config.initial === node.key,
      invokes: node.invoke.map(({ src }) => String(src)),
      description: node.description ?? null,
    })),
    edges: nodes.flatMap(transitionsOf).map(edgeOf),
  };
}

export function stateId(node: AnyStateNode): string {
  return node.path.join(".");
}

function transitionsOf(node: AnyStateNode): AnyTransitionDefinition[] {
  return [...[...node.transitions.values()].flat(), ...(node.always ?? [])];
}

export function edgeId(transition: AnyTransitionDefinition): string {
  return `${stateId(transition.source)}:${transitionsOf(transition.source).indexOf(transition)}`;
}

function descendants(node: AnyStateNode): AnyStateNode[] {
  return Object.values(node.states).flatMap((child) => [child, ...descendants(child)]);
}

function edgeOf(transition: AnyTransitionDefinition): Chart["edges"][number] {
  const { source, target, eventType } = transition;
  const delay = "delay" in transition ? String(transition.delay) : null;
  const guard = guardName(transition.guard);
  const trigger = delay ? `after ${delay}` : eventType.replace(/^xstate\.(done|error)\.actor\.([^.]+).*/, "$2 $1");
  return {
    id: edgeId(transition),
    source: stateId(source),
    target: target?.[0] ? stateId(target[0]) : null,
    label: [trigger, guard && `[${guard}]`].filter(Boolean).join(" "),
    event: eventType,
    delay,
    guard,
  };
}

/** A guard is a name, a name with parameters, or one of XState's combinators, which are functions with fields. */
export function guardName(guard: unknown, nested = false): string | null {
  if (guard === undefined || typeof guard === "string") return guard ?? null;
  const { type, params, guards, stateValue, name } = guard as Record<string, unknown>;
  if (typeof type === "string") return typeof params === "string" ? `${type} ${params}` : type;
  if (typeof stateValue === "string") return `in ${stateValue.slice(1)}`;
  const parts = Array.isArray(guards) ? guards.map((part) => guardName(part, true)) : [];
  if (parts.length === 1) return `not ${parts[0]}`;
  const joined = parts.join(String(name).startsWith("or") ? " or " : " and ");
  return nested ? `(${joined})` : joined;
}
