import { ConfigFile } from "../settings/config-file.ts";
import type { Store } from "../store/store.ts";

/**
 * Reads unwedge.yaml as a daemon starts, and keeps each valid version in the store. If the file is broken, the last
 * valid one holds, so that the daemon can still adopt its workers and tell of them. New work is refused meanwhile.
 */
export async function loadConfig(root: string, store: Store, persistent: boolean): Promise<ConfigFile> {
  const config = new ConfigFile(root);
  config.onChange = (valid) => store.saveNote("config", valid);
  try {
    await config.refresh();
  } catch (error) {
    const lastGood = store.note("config");
    // `serve` with no work to carry on would only refuse all that it is given, so it says so at once.
    if (!lastGood || (persistent && store.tasks.unendedIds().length === 0)) throw error;
    config.current = lastGood;
  }
  return config;
}
