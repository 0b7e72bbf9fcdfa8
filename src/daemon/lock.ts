// One daemon to a state folder.

import { createHash, randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { API_VERSION } from "../client/address.ts";
import { readIfThere, removeFileSync, replaceFileSync } from "../os/files.ts";
import { identify } from "../os/processes.ts";
import { makeStateDir } from "../os/project.ts";
import { takeLock } from "../store/database.ts";

/** What stays the same from one daemon to the next, so that an open page or script carries on. */
interface Identity {
  token: string;
  port?: number;
}

export type Lock = NonNullable<ReturnType<typeof acquire>>;

/** Null if another daemon has the folder. */
export function acquire(stateDir: string) {
  const take = () => {
    makeStateDir(stateDir);
    return takeLock(join(stateDir, "daemon.lock"));
  };
  let lock = take();
  if (!lock) return null;
  const [addressFile, identityFile] = [join(stateDir, "daemon.json"), join(stateDir, "identity")];
  const [saved, port] = readIfThere(identityFile)?.split(" ") ?? [];
  const identity: Identity = { token: saved || randomBytes(32).toString("base64url"), port: Number(port) || undefined };
  // It follows from the owner's token, so the two are changed together. That one cannot be worked out from it.
  const readToken = createHash("sha256").update(`read ${identity.token}`).digest("base64url");
  const readTokenFile = join(stateDir, "read-token");
  const shareReadToken = () => readIfThere(readTokenFile) === readToken || replaceFileSync(readTokenFile, readToken);
  let address = "";
  const isAnnounced = () => readIfThere(addressFile) === address;
  return {
    ...identity,
    readToken,
    async announce(url: string, port: number, lasting: boolean): Promise<void> {
      const { token } = identity;
      // The old file's block is freed first, for the new one to fit on a full disk.
      rmSync(addressFile, { force: true });
      shareReadToken();
      address = JSON.stringify({ url, token, ...(await identify(process.pid)), lasting, api: API_VERSION });
      replaceFileSync(addressFile, address);
      if (!saved || port !== identity.port) replaceFileSync(identityFile, `${token} ${port}`);
    },
    /** Takes the folder again after its deletion. False if another daemon was first, or it cannot be made. */
    restore(): boolean {
      try {
        if (isAnnounced()) return true;
        lock?.release();
        lock = take();
        if (!lock) return false;
        shareReadToken();
        replaceFileSync(addressFile, address);
        return true;
      } catch {
        return false;
      }
    },
    withdraw(): void {
      if (isAnnounced()) removeFileSync(addressFile);
    },
    release: () => lock?.release(),
  };
}
