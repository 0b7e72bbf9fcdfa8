import type * as z from "zod";
import { BUILT_IN_AGENTS } from "../agents/names.ts";
import { schemaOf } from "./setting.ts";
import { LAYERED, SETTINGS } from "./table/index.ts";

export type { NotifyTarget } from "./values.ts";

/** The flags of `serve`. */
export const ServeSettings = schemaOf({ ...LAYERED, ...SETTINGS.daemon });

/** `unwedge.yaml`. */
export const Config = schemaOf({
  ...LAYERED,
  ...SETTINGS.daemon,
  ...SETTINGS.file,
  loop: { rows: { ...LAYERED, ...SETTINGS.loop }, about: "settings for loops alone" },
}).superRefine(({ agents = {} }, context) => {
  for (const [name, { like, command }] of Object.entries(agents)) {
    if (like || command || BUILT_IN_AGENTS.some((known) => known === name)) continue;
    context.addIssue({
      code: "custom",
      path: ["agents", name],
      message: "expected `command`, or `like` with a built-in agent",
    });
  }
});

export type ServeSettings = z.infer<typeof ServeSettings>;
export type Config = z.infer<typeof Config>;
