// A machine's config as JSON, which `createMachine` and Stately's editor accept. Guards and actions are only named.

import type { AnyStateNode, AnyTransitionDefinition } from "xstate";
import { guardName } from "./chart.ts";

export function configOf(node: AnyStateNode): object {
  const { id, type, description, config } = node;
  const transitions = (event: string) => node.transitions.get(event)?.map(transitionOf);
  const events = [...node.transitions.keys()].filter((event) => !event.startsWith("xstate."));
  const delays = [...new Map(node.after.map(({ delay, eventType }) => [String(delay), eventType]))];
  return withoutEmpty({
    id,
    description,
    type: type === "parallel" || type === "final" ? type : undefined,
    initial: config.initial,
    tags: node.tags,
    entry: actionNames(node.entry),
    exit: actionNames(node.exit),
    invoke: node.invoke.map(({ id, src }) => ({
      id,
      src,
      onDone: transitions(`xstate.done.actor.${id}`),
      onError: transitions(`xstate.error.actor.${id}`),
    })),
    on: Object.fromEntries([...events, ...wildcardsOf(node)].map((event) => [event, transitions(event)])),
    after: Object.fromEntries(delays.map(([delay, event]) => [delay, transitions(event)])),
    always: node.always?.map(transitionOf),
    onDone: transitions(`xstate.done.state.${id}`),
    states: Object.fromEntries(Object.entries(node.states).map(([key, child]) => [key, configOf(child)])),
  });
}

/** Such as `xstate.error.actor.task.*`, for actors that are spawned. */
function wildcardsOf(node: AnyStateNode): string[] {
  return Object.keys(node.config.on ?? {}).filter((event) => event.startsWith("xstate."));
}

function transitionOf({ target, guard, actions, reenter, description }: AnyTransitionDefinition): object {
  return withoutEmpty({
    target: target?.[0] && `#${target[0].id}`,
    guard: guardName(guard) ?? undefined,
    actions: actionNames(actions),
    reenter: reenter || undefined,
    description,
  });
}

/** An inline action has no name of its own, and is left out. */
function actionNames(actions: readonly unknown[]): string[] {
  return actions.flatMap((action) => {
    if (typeof action === "function") return [];
    return typeof action === "string" ? action : (action as { type: string }).type;
  });
}

function withoutEmpty(fields: object): object {
  const isEmpty = (value: unknown) =>
    value === undefined || (typeof value === "object" && Object.keys(value ?? {}).length === 0);
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value)));
}
