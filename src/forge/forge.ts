// What unwedge needs of a forge. To add one, implement `ForgeKind` and list it in repository.ts.

import * as z from "zod";
import type { Env } from "../secrets/environments.ts";
import type { Api, Cli } from "./api.ts";
import type { Check, PullRequest } from "./model.ts";

export const Sha = z.string().regex(/^[0-9a-f]{40,64}$/);
export const WebUrl = z.url({ protocol: /^https?$/ });

/** Where a repository is. `path` is as in its URL, such as "acme/widgets". */
export interface Address {
  host: string;
  path: string;
}

export interface Repository {
  id: number;
  /** Its present path, which differs from the one that was asked for if it has been renamed. */
  path: string;
  archived: boolean;
  /** The path of the repository that it is a fork of. */
  parent: string | null;
  /** Whether it looks like a fork that takes its own pull requests. */
  standsAlone: boolean;
}

export interface ForgeKind<Repo extends Repository = Repository> {
  cli: Cli;
  /** The CLI's own variable that names a repository. */
  repoVariable: string;
  /** Reads that variable, where it is not a URL. */
  parseName(name: string, remoteHost: string | undefined, env: Env): Address | null;
  serves(host: string, env: Env): Promise<boolean>;
  repository(api: Api, path: string): Promise<Repo>;
  /** The pull requests from branches of `head` into `base`. They are one repository, unless `head` is a fork. */
  connect(api: Api, base: Repo, head: Repo): Forge;
}

export interface Forge {
  /** The commit that a branch of the base is at. Null if there is no such branch. */
  tipOf(branch: string): Promise<string | null>;
  /** Throws a refusal if the login could not see a pull request through. `commit` is any commit of the base. */
  probe(commit: string): Promise<void>;
  /** Every pull request that the branch has had, newest first. Only `pull` knows their checks and conflicts. */
  pullsOf(branch: string): Promise<Pull[]>;
  pull(number: number): Promise<Pull>;
  open(branch: string, fields: { base: string; title: string; body: string }): Promise<Pull>;
}

export interface Pull extends Pick<PullRequest, "number" | "url" | "state" | "head"> {
  body: string;
  /** The branch that it would be merged into. */
  base: string;
  /** Whether it is free of conflicts. Null while the forge works that out. */
  mergeable: boolean | null;
  setBody(body: string): Promise<unknown>;
  /** The latest run of each check of `head`. */
  checks(): Promise<ForgeCheck[]>;
  /** The names of the checks without which the forge does not let it be merged. */
  requiredChecks(): Promise<string[]>;
  /** The names of the checks that the repository's pull requests tend to get. */
  usualChecks(): Promise<string[]>;
  /** The requests that still stand, from people with write access. Anyone can review in a public repository. */
  changeRequests(): Promise<ChangeRequest[]>;
}

export interface ForgeCheck extends Check {
  /** What the check says of itself, with a link. */
  report: string;
  /** Its log, without the clean-up at the end. */
  log?(): Promise<string>;
}

export interface ChangeRequest {
  id: number;
  reviewer: string;
  /** What the reviewer wrote. Other people's replies are not part of it. */
  comments(): Promise<{ body: string; path?: string | null; line?: number | null }[]>;
}
