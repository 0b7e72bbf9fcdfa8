// GitLab's merge requests, through `glab`.

import * as z from "zod";
import type { Env } from "../secrets/environments.ts";
import { type Api, type Cli, runCli } from "./api.ts";
import { ForgeRefusal, ifRefused } from "./errors.ts";
import {
  type ChangeRequest,
  type ForgeCheck,
  type ForgeKind,
  type Pull,
  type Repository,
  Sha,
  WebUrl,
} from "./forge.ts";
import type { Check } from "./model.ts";

/** The name under which a merge request's pipeline, as a whole, counts as a check. */
const PIPELINE = "the pipeline";
/** The lowest access level that may push. */
const DEVELOPER = 30;
/** In the environment, these apply to every host. */
const FOR_ANY_HOST = /^(GITLAB_TOKEN|GITLAB_ACCESS_TOKEN|OAUTH_TOKEN|GITLAB_API_HOST)$/;

const glab: Cli = {
  program: "glab",
  quiet: { GLAB_NO_PROMPT: "1", GLAB_CHECK_UPDATE: "0", GLAB_SEND_TELEMETRY: "0", GLAB_DEBUG_HTTP: undefined },
  // The flag takes no port or protocol, and the variable does.
  hostFlags: (host, env) => (hostInEnvironment(env) === host ? [] : ["--hostname", host]),
  hasLogin: (host, env) => hasSetting("token", hostInEnvironment(env) === host ? serverInEnvironment(env) : host, env),
};

const Project = z.object({
  id: z.number(),
  path_with_namespace: z.string(),
  archived: z.boolean().optional(),
  forked_from_project: z.object({ path_with_namespace: z.string() }).nullish(),
  mr_default_target_self: z.boolean().nullish(),
  builds_access_level: z.string().optional(),
  can_create_merge_request_in: z.boolean().optional(),
  only_allow_merge_if_pipeline_succeeds: z.boolean().nullish(),
});
type Project = z.infer<typeof Project> & Repository;

const Pipeline = z.object({
  id: z.number(),
  project_id: z.number(),
  sha: Sha,
  ref: z.string(),
  status: z.string(),
  web_url: z.string(),
  yaml_errors: z.string().nullish(),
});
type Pipeline = z.infer<typeof Pipeline>;

const MergeRequest = z.object({
  iid: z.int(),
  web_url: WebUrl,
  state: z.enum(["opened", "locked", "merged", "closed"]),
  description: z.string().nullable(),
  // Null until GitLab has prepared a new merge request.
  sha: Sha.nullable(),
  source_project_id: z.number().nullable(),
  target_branch: z.string(),
  has_conflicts: z.boolean(),
  detailed_merge_status: z.string(),
  blocking_discussions_resolved: z.boolean(),
  head_pipeline: Pipeline.nullish(),
});
type MergeRequest = z.infer<typeof MergeRequest>;

const Job = z.object({
  id: z.number(),
  name: z.string(),
  status: z.string(),
  allow_failure: z.boolean(),
  failure_reason: z.string().nullish(),
  web_url: z.string(),
});

const User = z.object({ id: z.number(), username: z.string() });
const Reviewer = z.object({ user: User, state: z.string() });

const path = z.string().nullish();
const line = z.int().nullish();
const Note = z.object({
  id: z.number(),
  author: User,
  body: z.string(),
  system: z.boolean(),
  internal: z.boolean().nullish(),
  resolvable: z.boolean(),
  resolved: z.boolean().nullish(),
  position: z.object({ new_path: path, new_line: line, old_line: line }).nullish(),
});
type Note = z.infer<typeof Note>;

/** A status that is not listed is one of the many ways to be under way. */
const STATES: Record<string, Check["state"]> = {
  success: "passed",
  failed: "failed",
  canceled: "cancelled",
  skipped: "skipped",
  manual: "unapproved",
};

export const gitlab: ForgeKind<Project> = {
  cli: glab,
  repoVariable: "GITLAB_REPO",
  parseName: (path, remoteHost, env) => ({ host: hostInEnvironment(env) || remoteHost || "gitlab.com", path }),

  async serves(host, env) {
    if (/\bgitlab\b/.test(host) || hostInEnvironment(env) === host) return true;
    if (/\bgithub\b/.test(host)) return false;
    // A token for every host is no sign that this one is GitLab, and must not be sent to one that is not.
    const own = Object.fromEntries(Object.entries(env).filter(([name]) => !FOR_ANY_HOST.test(name)));
    const knows = async () => (await hasSetting("token", host, own)) || hasSetting("api_host", host, own);
    return knows().catch((error) => (error instanceof ForgeRefusal ? false : Promise.reject(error)));
  },

  async repository(api, path) {
    const project = await api.get(`projects/${encodeURIComponent(path)}`, Project);
    return {
      ...project,
      path: project.path_with_namespace,
      archived: Boolean(project.archived),
      parent: project.forked_from_project?.path_with_namespace ?? null,
      standsAlone: Boolean(project.mr_default_target_self),
    };
  },

  connect(api, base, head) {
    const project = `projects/${base.id}`;
    const asPull = (reply: MergeRequest) => pullFrom(api, base, reply);
    return {
      async tipOf(branch) {
        const Branch = z.object({ commit: z.object({ id: Sha }) });
        const found = api.get(`${project}/repository/branches/${encodeURIComponent(branch)}`, Branch);
        return (await found.catch(ifRefused([404], null)))?.commit.id ?? null;
      },
      async probe() {
        if (base.can_create_merge_request_in === false)
          throw new ForgeRefusal(`glab's login may not open merge requests in ${base.path}`);
        if (base.builds_access_level !== "disabled" && !(await latestPipelines(api, base)))
          throw new ForgeRefusal(`glab's login cannot read the pipelines of ${base.path}. Give it the Reporter role`);
      },
      async pullsOf(branch) {
        const query = new URLSearchParams({ state: "all", source_branch: branch });
        const found = await api.list(`${project}/merge_requests?${query}`, z.array(MergeRequest));
        // Another fork may have a branch of the same name.
        return found.filter(({ source_project_id }) => source_project_id === head.id).map(asPull);
      },
      pull: async (number) => asPull(await api.get(`${project}/merge_requests/${number}`, MergeRequest)),
      async open(source_branch, { base: target_branch, title, body: description }) {
        const fields = { source_branch, target_branch, target_project_id: base.id, title, description };
        return asPull(await api.send("POST", `projects/${head.id}/merge_requests`, fields, MergeRequest));
      },
    };
  },
};

function serverInEnvironment(env: Env): string {
  return (env.GITLAB_HOST || env.GITLAB_URI || env.GL_HOST || "").replace(/^https?:\/\/|\/$/g, "").toLowerCase();
}

function hostInEnvironment(env: Env): string {
  return serverInEnvironment(env).replace(/[:/].*/, "");
}

async function hasSetting(key: string, host: string, env: Env): Promise<boolean> {
  const { exitCode, stdout } = await runCli(glab, ["config", "get", key, "--host", host], env);
  return exitCode === 0 && stdout.trim() !== "";
}

/** Null if the login may not read them. */
function latestPipelines(api: Api, { id }: Project) {
  return api.get(`projects/${id}/pipelines?per_page=1`, z.array(z.object({}))).catch(ifRefused([403], null));
}

function pullFrom(api: Api, base: Project, reply: MergeRequest): Pull {
  const { iid, state, head_pipeline: pipeline, detailed_merge_status: mergeStatus } = reply;
  const [route, head] = [`projects/${base.id}/merge_requests/${iid}`, reply.sha ?? ""];
  return {
    number: iid,
    url: reply.web_url,
    state: state === "opened" || state === "locked" ? "open" : state,
    body: reply.description ?? "",
    head,
    base: reply.target_branch,
    mergeable: ["preparing", "unchecked", "checking"].includes(mergeStatus) ? null : !reply.has_conflicts,
    setBody: (description) => api.send("PUT", route, { description }, MergeRequest),
    checks: async () => (pipeline && (await isFor(api, pipeline, head)) ? checksOf(api, pipeline) : []),
    requiredChecks: async () => [
      ...(base.only_allow_merge_if_pipeline_succeeds ? [PIPELINE] : []),
      ...(mergeStatus === "status_checks_must_pass" ? ["an external status check"] : []),
    ],
    usualChecks: async () => (pipeline || (await latestPipelines(api, base))?.length ? [PIPELINE] : []),
    changeRequests: () => changeRequestsOf(api, base, route, !reply.blocking_discussions_resolved),
  };
}

/** After a push, a merge request keeps its old pipeline until there is a new one. That may run on a merge with the base. */
async function isFor(api: Api, { project_id, sha, ref }: Pipeline, head: string): Promise<boolean> {
  if (sha === head || !/^refs\/merge-requests\/\d+\/(merge|train)$/.test(ref)) return sha === head;
  const Commit = z.object({ parent_ids: z.array(z.string()) });
  return (await api.get(`projects/${project_id}/repository/commits/${sha}`, Commit)).parent_ids.includes(head);
}

/** The pipeline's status decides, since it also covers child pipelines and other services. Its jobs say what failed. */
async function checksOf(api: Api, { id, project_id, status, web_url, yaml_errors }: Pipeline): Promise<ForgeCheck[]> {
  const state = STATES[status] ?? "pending";
  const project = `projects/${project_id}`;
  const jobs = await api.list(`${project}/pipelines/${id}/jobs`, z.array(Job));
  const checks = jobs.map(({ id, name, status, allow_failure, failure_reason, web_url }): ForgeCheck => {
    const hasFailed = status === "failed" && !allow_failure && state !== "passed";
    return {
      name,
      state: hasFailed ? "failed" : status === "success" ? "passed" : "skipped",
      report: `${failure_reason ?? status}\n${web_url}`,
      log: async () => (await api.text(`${project}/jobs/${id}/trace`)).replace(/section_(start|end):\d+:\S*\r/g, ""),
    };
  });
  if (state === "failed" && checks.some((check) => check.state === "failed")) return checks;
  return [...checks, { name: PIPELINE, state, report: `${yaml_errors ?? status}\n${web_url}` }];
}

/** A reviewer's "Request changes" is one. So is each open thread of theirs, or anyone's if open threads block the merge. */
async function changeRequestsOf(api: Api, base: Project, route: string, threadsBlock: boolean) {
  const reviewers = await api.get(`${route}/reviewers`, z.array(Reviewer));
  const objectors = reviewers.flatMap(({ user, state }) => (state === "requested_changes" ? user : []));
  if (objectors.length === 0 && !threadsBlock) return [];
  const discussions = await api.list(`${route}/discussions`, z.array(z.object({ notes: z.array(Note) })));
  // What is internal stays from the agent, whose summary may be public.
  const threads = discussions.map(({ notes }) => notes.filter((note) => !note.internal));

  const found: { id: number; author: z.infer<typeof User>; notes: Note[] }[] = [];
  for (const author of objectors) {
    const own = threads.flat().filter((note) => note.author.id === author.id);
    // The note that GitLab itself adds tells one request of theirs from the next.
    const id = own.findLast(({ system, body }) => system && body.startsWith("requested changes"))?.id ?? -author.id;
    found.push({ id, author, notes: own.filter(({ system, resolvable }) => !system && !resolvable) });
  }
  for (const [first, ...replies] of threads) {
    if (!first?.resolvable || first.resolved) continue;
    const { id, author } = first;
    const notes = [first, ...replies.filter((note) => note.author.id === author.id && !note.system)];
    if (threadsBlock || objectors.some((user) => user.id === author.id)) found.push({ id, author, notes });
  }

  const writers = new Set<number>();
  for (const user of new Set(found.map(({ author }) => author.id))) {
    const member = api.get(`projects/${base.id}/members/all/${user}`, z.object({ access_level: z.int() }));
    if (((await member.catch(ifRefused([403, 404], null)))?.access_level ?? 0) >= DEVELOPER) writers.add(user);
  }
  return found
    .filter(({ author }) => writers.has(author.id))
    .map(({ id, author, notes }): ChangeRequest => {
      const comments = notes.map(({ body, position: at }) => ({
        body,
        path: at?.new_path,
        line: at?.new_line ?? at?.old_line,
      }));
      return { id, reviewer: author.username, comments: async () => comments };
    });
}
