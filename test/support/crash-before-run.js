// Loaded into a daemon with `--import`. Once `$OUT/crash` exists, the daemon is killed as it makes the folder of its next
// run. By then the run is on record, and nothing of it has started.

import { existsSync, promises, rmSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { dirname, join } from "node:path";

const { mkdir } = promises;
const order = join(process.env.OUT, "crash");

promises.mkdir = (path, options) => {
  if (dirname(path) === join(process.env.UNWEDGE_STATE_DIR, "runs") && existsSync(order)) {
    rmSync(order);
    process.kill(process.pid, "SIGKILL");
  }
  return mkdir(path, options);
};
syncBuiltinESMExports();
