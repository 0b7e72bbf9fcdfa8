// Reads the changes that reviewers have asked for.

import { z } from "zod";
import { ifRefused } from "./errors.ts";
import { type Forge, get, list } from "./gh.ts";

const Reviews = z.array(
  z.object({ id: z.number(), user: z.object({ login: z.string() }).nullable(), state: z.string(), body: z.string() }),
);
const Comments = z.array(z.object({ path: z.string(), line: z.int().nullish(), body: z.string() }));
const Permission = z.object({ permission: z.string() });

export interface ChangeRequest {
  id: number;
  reviewer: string;
  body: string;
}

/** The requests that still stand, from people with write access. Anyone can review a public repository's pull request. */
export async function changeRequestsOf(forge: Forge, pull: number): Promise<ChangeRequest[]> {
  let standing: ChangeRequest[] = [];
  for (const { id, user, state, body } of await list(forge, `/pulls/${pull}/reviews`, Reviews)) {
    if (user && state === "CHANGES_REQUESTED") standing.push({ id, reviewer: user.login, body });
    if (state === "APPROVED" || state === "DISMISSED")
      standing = standing.filter(({ reviewer }) => reviewer !== user?.login);
  }
  const writers = new Set<string>();
  for (const reviewer of new Set(standing.map((request) => request.reviewer)))
    if (await mayWrite(forge, reviewer)) writers.add(reviewer);
  return standing.filter(({ reviewer }) => writers.has(reviewer));
}

/** A review's `author_association` cannot tell this: a member or a collaborator may have read access only. */
async function mayWrite(forge: Forge, login: string): Promise<boolean> {
  const path = `/collaborators/${encodeURIComponent(login)}/permission`;
  const { permission } = await get(forge, path, Permission).catch(ifRefused([404], { permission: "none" }));
  return permission === "admin" || permission === "write";
}

/** The review's own text, and its comments on lines. Other people's replies are not part of it. */
export async function textOf(forge: Forge, pull: number, { id, body }: ChangeRequest): Promise<string> {
  const comments = await list(forge, `/pulls/${pull}/reviews/${id}/comments`, Comments);
  const onLines = comments.map(({ path, line, body }) => `${path}${line ? `:${line}` : ""}: ${body}`);
  return [body, ...onLines].filter(Boolean).join("\n\n");
}
