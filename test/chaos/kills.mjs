import { setTimeout } from "node:timers/promises";
import { until } from "../support/sandbox.js";

/**
 * Starts a daemon and kills it at a random moment, `kills` times. `work` is called for each daemon once it listens, and
 * `lifetime` resolves when it is to be killed.
 * Resolves to how many were killed before they listened.
 */
export async function killRepeatedly(box, { kills, random, serveFlags, lifetime, work, afterKill }) {
  let beforeListening = 0;
  let startUpMs = 500;
  for (let kill = 1; kill <= kills; kill++) {
    const began = performance.now();
    const daemon = box.cli(["serve", "--port", "0", ...serveFlags]);
    const working = listens(box, daemon)
      .then((listening) => listening && work(daemon))
      .catch(() => {});
    // A quarter of the kills fall in start-up, however long that takes on this machine.
    if (kill > 1 && random() < 0.25) await setTimeout(random() * startUpMs);
    else {
      await until(() => box.address?.pid === daemon.pid || daemon.exitCode !== null);
      startUpMs = performance.now() - began;
      await lifetime(random);
    }
    if (daemon.exitCode !== null) throw new Error(`The daemon ended by itself: ${(await daemon).stderr}`);
    daemon.kill("SIGKILL");
    await daemon;
    // A request that the kill cut off may never settle, and counts as not acknowledged.
    await Promise.race([working, setTimeout(1000)]);
    if (box.address?.pid !== daemon.pid) beforeListening++;
    afterKill(kill);
  }
  return beforeListening;
}

async function listens(box, daemon) {
  while (box.address?.pid !== daemon.pid) {
    if (daemon.signalCode || daemon.exitCode !== null) return false;
    await setTimeout(5);
  }
  return true;
}
