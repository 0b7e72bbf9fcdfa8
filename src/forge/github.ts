// GitHub's pull requests, through `gh`.

import * as z from "zod";
import { type Api, type Cli, runCli } from "./api.ts";
import { ForgeRefusal, ifRefused } from "./errors.ts";
import { type ChangeRequest, type ForgeKind, type Pull, Sha, WebUrl } from "./forge.ts";
import { checksOf } from "./github-checks.ts";

const gh: Cli = {
  program: "gh",
  quiet: { GH_PROMPT_DISABLED: "1", GH_NO_UPDATE_NOTIFIER: "1", GH_FORCE_TTY: undefined, GH_DEBUG: undefined },
  hostFlags: (host) => ["--hostname", host],
  hasLogin: async (host, env) => (await runCli(gh, ["auth", "token", "--hostname", host], env)).exitCode === 0,
  async textFlags(env) {
    // Recent versions of gh need this flag, which older ones do not know.
    const flag = "--allow-escape-sequences";
    return (await runCli(gh, ["api", "--help"], env)).stdout.includes(flag) ? [flag] : [];
  },
};

const Repository = z.object({
  id: z.number(),
  full_name: z.string(),
  archived: z.boolean(),
  owner: z.object({ type: z.string() }),
  parent: z.object({ full_name: z.string() }).nullish(),
});

const Branch = z.object({
  commit: z.object({ sha: Sha }),
  protection: z
    .object({
      required_status_checks: z
        .object({ enforcement_level: z.string().optional(), contexts: z.array(z.string()) })
        .optional(),
    })
    .optional(),
});

const Rule = z.object({
  parameters: z.object({ required_status_checks: z.array(z.object({ context: z.string() })).optional() }).nullish(),
});

const PullReply = z.object({
  number: z.int(),
  html_url: WebUrl,
  state: z.enum(["open", "closed"]),
  merged_at: z.string().nullable(),
  body: z.string().nullable(),
  head: z.object({ sha: Sha }),
  base: z.object({ sha: Sha, ref: z.string() }),
  // A list has neither of these.
  mergeable: z.boolean().nullish(),
  mergeable_state: z.string().optional(),
});
type PullReply = z.infer<typeof PullReply>;

const Review = z.object({
  id: z.number(),
  user: z.object({ login: z.string() }).nullable(),
  author_association: z.string(),
  state: z.string(),
  body: z.string(),
});

const Comment = z.object({
  pull_request_review_id: z.number().nullable(),
  path: z.string(),
  body: z.string(),
  // Null once a later commit has changed the line.
  line: z.int().nullish(),
  original_line: z.int().nullish(),
});

export const github: ForgeKind = {
  cli: gh,
  repoVariable: "GH_REPO",

  parseName(name, _, env) {
    const [, host = env.GH_HOST || "github.com", path] = /^(?:(\w[\w.-]*)\/)?([\w.-]+\/[\w.-]+)$/.exec(name) ?? [];
    return path ? { host, path } : null;
  },

  // GitHub Enterprise may have any name.
  serves: async () => true,

  async repository(api, path) {
    const { id, full_name, archived, owner, parent } = await api.get(`repos/${path}`, Repository);
    const standsAlone = owner.type === "Organization";
    return { id, path: full_name, archived, parent: parent?.full_name ?? null, standsAlone };
  },

  connect(api, base, head) {
    const repo = `repos/${base.path}`;
    const [headOwner, headName] = head.path.split("/");
    const asPull = (reply: PullReply) => pullFrom(api, repo, reply);
    // Where one organisation has both repositories, its name does not tell them apart.
    const fork = head.id !== base.id && base.path.startsWith(`${headOwner}/`) ? { head_repo: headName } : {};
    return {
      tipOf: async (branch) => (await branchOf(api, repo, branch))?.commit.sha ?? null,
      async probe(commit) {
        if (await checksOf(api, repo, commit).catch(ifRefused([403], null))) return;
        throw new ForgeRefusal(
          `gh's token cannot read the checks of ${base.path}. Give it read access to Actions and to Commit statuses`,
        );
      },
      async pullsOf(branch) {
        const query = new URLSearchParams({ state: "all", head: `${headOwner}:${branch}` });
        return (await api.list(`${repo}/pulls?${query}`, z.array(PullReply))).map(asPull);
      },
      pull: async (number) => asPull(await api.get(`${repo}/pulls/${number}`, PullReply)),
      open: async (branch, fields) =>
        asPull(
          await api.send("POST", `${repo}/pulls`, { ...fields, ...fork, head: `${headOwner}:${branch}` }, PullReply),
        ),
    };
  },
};

function branchOf(api: Api, repo: string, branch: string) {
  return api.get(`${repo}/branches/${encodeURIComponent(branch)}`, Branch).catch(ifRefused([404], null));
}

function pullFrom(api: Api, repo: string, reply: PullReply): Pull {
  const { number, head, base, mergeable_state: mergeState } = reply;
  let isPartial = false;
  return {
    number,
    url: reply.html_url,
    state: reply.merged_at ? "merged" : reply.state,
    body: reply.body ?? "",
    head: head.sha,
    base: base.ref,
    mergeable: mergeState === "unknown" ? null : (reply.mergeable ?? null),
    setBody: (body) => api.send("PATCH", `${repo}/pulls/${number}`, { body }, PullReply),
    async checks() {
      const found = await checksOf(api, repo, head.sha);
      isPartial = found.isPartial;
      // "unstable" says that some check is not green. If all that we can see are, it is another app's.
      const hidden = isPartial && mergeState === "unstable" && found.checks.every(isGreen);
      return hidden ? [{ name: "a check that gh's token cannot read", state: "pending", report: "" }] : found.checks;
    },
    // "clean" says that the required checks have passed, even those that we cannot see.
    requiredChecks: async () => (isPartial && mergeState === "clean" ? [] : requiredChecks(api, repo, base.ref)),
    async usualChecks() {
      // The base branch is a worse guide than a merged pull request, since it also has deployments and scheduled runs.
      const query = new URLSearchParams({ state: "closed", base: base.ref, per_page: "10" });
      const merged = (await api.get(`${repo}/pulls?${query}`, z.array(PullReply))).find((pull) => pull.merged_at);
      const { checks } = await checksOf(api, repo, merged?.head.sha ?? base.sha);
      return checks.flatMap(({ name, state }) => (state === "skipped" ? [] : name));
    },
    changeRequests: () => changeRequestsOf(api, repo, number),
  };
}

function isGreen({ state }: { state: string }): boolean {
  return state === "passed" || state === "skipped";
}

/** Branch protection and rulesets can each require checks. Some plans and older servers have no rulesets. */
async function requiredChecks(api: Api, repo: string, branch: string): Promise<string[]> {
  const protection = (await branchOf(api, repo, branch))?.protection?.required_status_checks;
  const rules = await api
    .list(`${repo}/rules/branches/${encodeURIComponent(branch)}`, z.array(Rule))
    .catch(ifRefused([403, 404], []));
  return [
    ...(protection && protection.enforcement_level !== "off" ? protection.contexts : []),
    ...rules.flatMap(({ parameters }) => parameters?.required_status_checks ?? []).map(({ context }) => context),
  ];
}

async function changeRequestsOf(api: Api, repo: string, pull: number): Promise<ChangeRequest[]> {
  let standing: (z.infer<typeof Review> & { reviewer: string })[] = [];
  for (const review of await api.list(`${repo}/pulls/${pull}/reviews`, z.array(Review))) {
    const { user, state } = review;
    if (user && state === "CHANGES_REQUESTED") standing.push({ ...review, reviewer: user.login });
    if (state === "APPROVED" || state === "DISMISSED")
      standing = standing.filter(({ reviewer }) => reviewer !== user?.login);
  }
  const writers = new Set<string>();
  for (const [reviewer, association] of new Map(standing.map((each) => [each.reviewer, each.author_association])))
    if (await mayWrite(api, repo, reviewer, association)) writers.add(reviewer);
  return standing
    .filter(({ reviewer }) => writers.has(reviewer))
    .map(({ id, reviewer, body }) => ({
      id,
      reviewer,
      async comments() {
        // A review's own list of comments has no line numbers.
        const all = await api.list(`${repo}/pulls/${pull}/comments`, z.array(Comment));
        const own = all.filter((comment) => comment.pull_request_review_id === id);
        return [{ body }, ...own.map((comment) => ({ ...comment, line: comment.line ?? comment.original_line }))];
      },
    }));
}

/**
 * Only a login that can push may ask for someone's permission. Any other, as on a fork, has to go by their association with
 * the repository, though a member or a collaborator may have read access only.
 */
async function mayWrite(api: Api, repo: string, login: string, association: string): Promise<boolean> {
  const reply = await api
    .get(`${repo}/collaborators/${encodeURIComponent(login)}/permission`, z.object({ permission: z.string() }))
    .catch(ifRefused([404], { permission: "none" }))
    .catch(ifRefused([403], null));
  return reply
    ? ["admin", "write"].includes(reply.permission)
    : ["OWNER", "MEMBER", "COLLABORATOR"].includes(association);
}
