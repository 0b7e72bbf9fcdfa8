// Finds, opens and edits a branch's pull request.

import { z } from "zod";
import { ForgeRefusal } from "./errors.ts";
import { type Forge, get, list, send } from "./gh.ts";

const Commit = z.object({ sha: z.string().regex(/^[0-9a-f]{40,64}$/) });

const Pull = z
  .object({
    number: z.int(),
    html_url: z.url({ protocol: /^https?$/ }),
    state: z.enum(["open", "closed"]),
    merged_at: z.string().nullable(),
    body: z.string().nullable(),
    head: Commit,
    base: Commit.extend({ ref: z.string() }),
    // Missing from a list, and null while GitHub works it out.
    mergeable: z.boolean().nullish(),
  })
  .transform(({ number, html_url, state, merged_at, body, head, base, mergeable }) => ({
    number,
    url: html_url,
    state: merged_at ? ("merged" as const) : state,
    body: body ?? "",
    head: head.sha,
    base,
    conflicts: mergeable === false,
  }));
export type Pull = z.infer<typeof Pull>;

export function getPull(forge: Forge, number: number): Promise<Pull> {
  return get(forge, `/pulls/${number}`, Pull);
}

/** Every pull request that the branch has had, newest first. */
export function pullsOf(forge: Forge, branch: string): Promise<Pull[]> {
  return list(forge, `/pulls?state=all&head=${encodeURIComponent(`${forge.headOwner}:${branch}`)}`, z.array(Pull));
}

/** GitHub allows one open pull request for a branch and its base. If another request has just opened it, that one is used. */
export async function openPull(
  forge: Forge,
  branch: string,
  fields: { base: string; title: string; body: string },
): Promise<Pull> {
  try {
    return await send(forge, "POST", "/pulls", { ...fields, head: `${forge.headOwner}:${branch}` }, Pull);
  } catch (error) {
    const mayExist = error instanceof ForgeRefusal && error.status === 422;
    const open = mayExist && (await pullsOf(forge, branch)).find(({ state }) => state === "open");
    if (!open) throw error;
    return open;
  }
}

export async function editBody(forge: Forge, pull: Pull, body: string): Promise<void> {
  if (body !== pull.body) await send(forge, "PATCH", `/pulls/${pull.number}`, { body }, Pull);
}
