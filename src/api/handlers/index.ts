import type { Handlers } from "../handler.ts";
import type { Service } from "../service.ts";
import { controlHandlers } from "./control.ts";
import { runHandlers } from "./runs.ts";
import { statusHandlers } from "./status.ts";
import { taskHandlers } from "./tasks.ts";

export function handlersOf(service: Service): Handlers {
  return { ...statusHandlers(service), ...taskHandlers(service), ...runHandlers(service), ...controlHandlers(service) };
}
