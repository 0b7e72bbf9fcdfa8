import type { Handlers } from "../api/handler.ts";
import type { OpenProject } from "../project/project.ts";
import type { Command } from "./command.ts";
import { answerCall, forwarding } from "./forward.ts";
import * as commands from "./index.ts";

const COMMANDS: { [Name in keyof Handlers]: Command<Name> } = commands;

/** The commands, bound to one project, as the API calls them. */
export function handlersOf(project: OpenProject): Handlers {
  const bound = Object.entries(COMMANDS).map(([name, command]) => [
    name,
    (request: never) => command(project, request),
  ]);
  const [handlers, { fleet }] = [Object.fromEntries(bound), project.queues];
  fleet?.answerCalls((call) => answerCall(handlers, call));
  return fleet ? forwarding(project, fleet, handlers) : handlers;
}
