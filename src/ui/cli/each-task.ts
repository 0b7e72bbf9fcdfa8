import type { Client } from "../../client/client.ts";
import { Refusal } from "../../contract/refusal.ts";
import { complain } from "./terminal.ts";

/**
 * Does something to each task that is named, in turn. A mistyped id stops it before anything is done. A refusal of one
 * task holds up no other, and the last is thrown at the end.
 */
export async function forEachTask(
  client: Client,
  prefixes: string[],
  act: (id: string) => Promise<void>,
): Promise<undefined> {
  const ids = new Set<string>();
  for (const prefix of prefixes) ids.add((await client.lookUp(prefix)).taskId);
  let refusal: Refusal | undefined;
  for (const id of ids) {
    await act(id).catch((error) => {
      if (!(error instanceof Refusal)) throw error;
      if (refusal) complain(refusal.message);
      refusal = error;
    });
  }
  if (refusal) throw refusal;
}
