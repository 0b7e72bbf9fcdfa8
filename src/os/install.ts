import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

/** The folder of the built files. The build puts every chunk directly in it. */
export const DIST = dirname(fileURLToPath(import.meta.url));

/** The `unwedge` command. */
export const ENTRY = join(DIST, "unwedge.js");
