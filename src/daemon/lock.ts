// One daemon to a state folder.

import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { API_VERSION } from "../client/address.ts";
import { readIfThere, replaceFileSync } from "../os/files.ts";
import { identify } from "../os/processes.ts";
import { makeStateDir } from "../os/project.ts";
import { takeLock } from "../store/database.ts";

/** What stays the same from one daemon to the next, so that an open page or script carries on. */
interface Identity {
  token: string;
  port?: number;
}

/** Null if another daemon has the folder. */
export function acquire(stateDir: string) {
  makeStateDir(stateDir);
  const lock = takeLock(join(stateDir, "daemon.lock"));
  if (!lock) return null;
  const [addressFile, identityFile] = [join(stateDir, "daemon.json"), join(stateDir, "identity")];
  const [saved, port] = readIfThere(identityFile)?.split(" ") ?? [];
  const identity: Identity = { token: saved || randomBytes(32).toString("base64url"), port: Number(port) || undefined };
  return {
    ...identity,
    async announce(url: string, port: number, lasting: boolean): Promise<void> {
      const { token } = identity;
      // The old file's block is freed first, for the new one to fit on a full disk.
      rmSync(addressFile, { force: true });
      const address = { url, token, ...(await identify(process.pid)), lasting, api: API_VERSION };
      replaceFileSync(addressFile, JSON.stringify(address));
      if (!saved || port !== identity.port) replaceFileSync(identityFile, `${token} ${port}`);
    },
    withdraw: () => rmSync(addressFile, { force: true }),
    release: lock.release,
  };
}
