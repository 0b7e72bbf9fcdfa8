// A stand-in for the parts of GitHub's REST API that pull requests use, after its OpenAPI description. The real `gh`
// reaches it through a Unix socket.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Forge, NOT_FOUND, pageOf, route, TOKEN } from "./forge.js";

/** `.invalid` never resolves, so nothing that missed the socket could reach a real host. */
const HOST = "forge.invalid";
const FORBIDDEN = [403, { message: "Resource not accessible by personal access token" }];

/** Gives a sandbox, which must be a git repository, the real `gh` and a remote on a mock GitHub. */
export async function mockGitHub(box, onTestFinished) {
  const socket = join(box.base, "forge.sock");
  const config = join(box.env.HOME, ".config/gh");
  mkdirSync(config, { recursive: true });
  writeFileSync(join(config, "config.yml"), `version: "1"\nhttp_unix_socket: ${socket}\n`);
  Object.assign(box.env, { GH_ENTERPRISE_TOKEN: TOKEN, GH_TELEMETRY: "0", GH_NO_UPDATE_NOTIFIER: "1" });
  const forge = new GitHub(box, "gh", `https://${HOST}/acme/widgets.git`);
  await forge.listen(socket, onTestFinished);
  return forge;
}

/** Each of `pulls` has `reviews`. A test may set its `state`, `merged_at` and `mergeable`, and `staleHead` for a reply that lags a push. */
class GitHub extends Forge {
  /** Requests for `formerName` are redirected to `name`. */
  name = "acme/widgets";
  formerName = null;
  /** A fork that the login may push to, while it may only read `name`. */
  fork = null;
  issues = [];
  permissions = {};
  required = [];
  /** What a fine-grained token is refused: "check-runs" always, and "actions" unless it was granted. */
  unreadable = [];
  statuses = (_commit) => [];
  /** A commit's workflow runs, oldest first. By default one run has all its `jobs`. */
  runs = (commit) => (this.jobs(commit).length > 0 ? [{ jobs: this.jobs(commit) }] : []);
  #runs = new Map();
  #logs = new Map();

  /** Makes the sandbox's origin a fork. */
  useFork(box) {
    this.fork = "someone/widgets";
    const [url, upstream] = [`https://${HOST}/${this.fork}.git`, this.bare];
    this.git("clone", "-q", "--bare", ".", `${upstream}.fork`);
    this.git("remote", "add", "fork", `${upstream}.fork`);
    box.git("remote", "set-url", "origin", url);
    box.git("config", `url.${upstream}.fork.insteadOf`, url);
  }

  answer({ method, path, query, body, headers }) {
    if (path.startsWith("/signed-log/")) return [200, this.#logs.get(Number(path.split("/")[2]))];
    if (headers.authorization !== `token ${TOKEN}`) return [401, { message: "Bad credentials" }];
    const [, name, rest] = /^\/api\/v3\/repos\/([^/]+\/[^/]+)(.*)$/.exec(path) ?? [];
    if (name === this.formerName) {
      const location = `https://${HOST}/api/v3/repos/${this.name}${rest}?${query}`;
      return [method === "GET" ? 301 : 307, { message: "Moved Permanently" }, { location }];
    }
    const repository = (id, full_name, type) => ({ id, full_name, archived: false, owner: { type } });
    const base = repository(1, this.name, "Organization");
    if (name === this.fork && !rest) return [200, { ...repository(2, name, "User"), parent: base }];
    if (name !== this.name) return NOT_FOUND;
    if (this.unreadable.some((part) => rest.includes(`/${part}`))) return FORBIDDEN;
    return rest ? route(this.#routes(query, body), method, rest) : [200, base];
  }

  #routes(query, body) {
    const page = (items) => pageOf(items, query);
    const counted = (key, items) => [200, { total_count: items.length, [key]: page(items) }];
    const ofPull = (reply) => (params) => (this.pulls[params.n - 1] ? reply(this.pulls[params.n - 1]) : NOT_FOUND);
    const protection = { required_status_checks: { enforcement_level: "everyone", contexts: this.required } };
    return {
      "GET /branches/:name": ({ name }) =>
        this.tip(name) ? [200, { name, commit: { sha: this.tip(name) }, protection }] : NOT_FOUND,
      "GET /rules/branches/:name": () => [200, []],
      "GET /issues": () => [200, page(this.issues)],
      "GET /pulls": () => {
        const [head, state] = [query.get("head"), query.get("state") ?? "open"];
        const found = this.pulls.filter(
          (pull) => (!head || pull.label === head) && [pull.state, "all"].includes(state),
        );
        const listed = (pull) => ({ ...this.#present(pull), mergeable: undefined, mergeable_state: undefined });
        return [200, page(found.reverse().map(listed))];
      },
      "POST /pulls": () => this.#open(body),
      "GET /pulls/:n": ofPull((pull) => [200, this.#present(pull)]),
      "PATCH /pulls/:n": ofPull((pull) => [200, this.#present(Object.assign(pull, body))]),
      "GET /pulls/:n/reviews": ofPull(({ reviews }) => {
        const present = ({ by, state, body = "", association = "MEMBER" }, at) => ({
          ...{ id: at + 1, user: { login: by }, state, body },
          author_association: association,
        });
        return [200, page(reviews.map(present))];
      }),
      "GET /pulls/:n/comments": ofPull(({ reviews }) => {
        const present = ({ comments = [] }, at) => comments.map((one) => ({ pull_request_review_id: at + 1, ...one }));
        return [200, page(reviews.flatMap(present))];
      }),
      "GET /collaborators/:login/permission": ({ login }) => {
        if (this.fork) return [403, { message: "Must have push access to view collaborator permission." }];
        return this.permissions[login] ? [200, { permission: this.permissions[login] }] : NOT_FOUND;
      },
      "GET /actions/runs": () => counted("workflow_runs", this.#runsOf(query.get("head_sha"))),
      "GET /actions/runs/:id/jobs": ({ id }) => counted("jobs", this.#runs.get(Number(id))),
      "GET /commits/:sha/check-runs": ({ sha }) =>
        counted(
          "check_runs",
          this.#runsOf(sha).flatMap(({ id }) => this.#runs.get(id)),
        ),
      "GET /commits/:sha/status": ({ sha }) => counted("statuses", this.statuses(sha)),
      "GET /actions/jobs/:id/logs": ({ id }) => [302, "", { location: `https://logs.${HOST}/signed-log/${id}` }],
    };
  }

  #open({ head: label, base, title, body }) {
    const branch = label.split(":")[1];
    const head = this.#headOf(branch);
    const invalid = (error) => [422, { message: "Validation Failed", errors: [{ resource: "PullRequest", ...error }] }];
    if (!head || !(this.fork ?? this.name).startsWith(`${label.split(":")[0]}/`))
      return invalid({ field: "head", code: "invalid" });
    if (!this.tip(base)) return invalid({ field: "base", code: "invalid" });
    if (this.pulls.some((pull) => pull.state === "open" && pull.label === label && pull.base === base))
      return invalid({ code: "custom", message: `A pull request already exists for ${label}.` });
    if (!this.git("rev-list", `${base}..${head}`))
      return invalid({ code: "custom", message: `No commits between ${base} and ${branch}` });
    const opened = { number: this.pulls.length + 1, state: "open", merged_at: null, mergeable: true, reviews: [] };
    this.pulls.push({ ...opened, label, branch, base, title, body });
    return [201, { ...this.#present(this.pulls.at(-1)), mergeable: null, mergeable_state: "unknown" }];
  }

  #headOf(branch) {
    if (!this.fork) return this.tip(branch);
    this.git("fetch", "-q", "fork");
    return this.git("for-each-ref", "--format=%(objectname)", `refs/remotes/fork/${branch}`);
  }

  #present(pull) {
    const { number, branch, base, title, body, state, merged_at, mergeable, staleHead } = pull;
    // A pull request that has ended no longer follows its branch.
    if (state === "open") pull.head = this.#headOf(branch);
    return {
      ...{ number, title, body, state, merged_at, mergeable },
      mergeable_state: mergeable === null ? "unknown" : mergeable ? "clean" : "dirty",
      html_url: `https://${HOST}/${this.name}/pull/${number}`,
      head: { ref: branch, sha: staleHead ?? pull.head },
      base: { ref: base, sha: this.tip(base) },
    };
  }

  /** Each run has a check suite of its own, and its jobs are that suite's check runs. */
  #runsOf(commit) {
    const isOfBase = this.git("rev-list", "main").includes(commit);
    return (isOfBase ? [] : this.runs(commit)).map(({ name = "CI", workflow = 1, jobs, conclusion: given }, at) => {
      const id = Number.parseInt(commit.slice(0, 6), 16) * 100 + at;
      const progress = (conclusion) => ({ conclusion, status: conclusion ? "completed" : "in_progress" });
      const present = ({ name, conclusion, log }, index) => {
        this.#logs.set(id * 100 + index, log.replace(/^/gm, "2026-01-01T00:00:00.0000000Z "));
        return {
          id: id * 100 + index,
          name,
          ...progress(conclusion),
          app: { slug: "github-actions" },
          check_suite: { id },
        };
      };
      this.#runs.set(id, jobs.map(present));
      const ends = jobs.map(({ conclusion }) => conclusion);
      const conclusion = given ?? (ends.includes(null) ? null : ends.includes("failure") ? "failure" : "success");
      return { id, name, workflow_id: workflow, event: "pull_request", check_suite_id: id, ...progress(conclusion) };
    });
  }
}
