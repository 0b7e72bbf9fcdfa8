// Runs the built command as a user who is not root, whoever runs the tests.

import { execaSync } from "execa";
import { BIN, ROOT } from "./sandbox.js";

const NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"];
const isRoot = process.getuid() === 0;
const canBeNobody = isRoot && !execaSync("env", [...NOBODY, process.execPath, BIN, "-V"], { reject: false }).stderr;
/** Where nobody can read this checkout, root takes that id in a user namespace, and so loses its capabilities. */
const AS_USER = !isRoot ? [] : canBeNobody ? NOBODY : ["unshare", "--map-user=65534", "--map-group=65534"];

/** Hands a scratch project to the user, who then runs its commands. `before` are words that go before each. */
export function asUser(box, before = []) {
  if (canBeNobody) execaSync("chown", ["-Rh", "65534:65534", box.base]);
  // Named, the checkout can be read even if it is in /tmp.
  box.env.CHECKOUT = ROOT;
  box.cli = (args, options) => box.exec("env", [...before, ...AS_USER, process.execPath, BIN, ...args], options);
  box.git = (...args) => execaSync("env", [...AS_USER, "git", ...args], { cwd: box.dir, env: box.env }).stdout;
  return box;
}
