import type { Handlers } from "../api/handler.ts";
import type { OpenProject } from "../project/project.ts";
import type { Command } from "./command.ts";
import * as commands from "./index.ts";

const COMMANDS: { [Name in keyof Handlers]: Command<Name> } = commands;

/** The commands, bound to one project, as the API calls them. */
export function handlersOf(project: OpenProject): Handlers {
  const bound = Object.entries(COMMANDS).map(([name, command]) => [
    name,
    (request: never) => command(project, request),
  ]);
  return Object.fromEntries(bound);
}
