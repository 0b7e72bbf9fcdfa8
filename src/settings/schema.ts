import type * as z from "zod";
import { schemaOf } from "./setting.ts";
import { LAYERED } from "./table/index.ts";

export { Permissions, pattern } from "./values.ts";

/** How work is run. A task, a loop, the flags of `serve` and `unwedge.yaml` are each one layer of these. */
export const Settings = schemaOf(LAYERED);

export type Settings = z.infer<typeof Settings>;
