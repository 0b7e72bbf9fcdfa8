// A stand-in for the parts of GitHub's REST API that pull requests use, written from GitHub's docs and OpenAPI
// description. The real `gh` reaches it through a Unix socket, and a bare repository is its git side.

import { once } from "node:events";
import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { execaSync } from "execa";
import { match } from "path-to-regexp";
import { ROOT } from "./sandbox.js";

export const TOKEN = "dummy-forge-token";

/** `.invalid` never resolves, so nothing that missed the socket could reach a real host. */
const HOST = "forge.invalid";
const REPOSITORY = "acme/widgets";
const NOT_FOUND = [404, { message: "Not Found" }];

/** Gives a sandbox, which must be a git repository, the real `gh` and a remote on a mock forge. */
export async function mockForge(box, onTestFinished) {
  const gh = join(ROOT, ".tools/gh/bin/gh");
  if (!existsSync(gh)) throw new Error("gh is not installed. Run: node scripts/tools.mjs");
  symlinkSync(gh, join(box.base, "bin/gh"));
  const socket = join(box.base, "forge.sock");
  const config = join(box.env.HOME, ".config/gh");
  mkdirSync(config, { recursive: true });
  writeFileSync(join(config, "config.yml"), `version: "1"\nhttp_unix_socket: ${socket}\n`);
  Object.assign(box.env, { GH_ENTERPRISE_TOKEN: TOKEN, GH_TELEMETRY: "0", GH_NO_UPDATE_NOTIFIER: "1" });

  const forge = new Forge(join(box.base, "remote.git"), box.env);
  const url = `https://${HOST}/${REPOSITORY}.git`;
  box.git("clone", "-q", "--bare", ".", forge.bare);
  box.git("remote", "add", "origin", url);
  box.git("config", `url.${forge.bare}.insteadOf`, url);

  const server = createServer(async (request, response) => {
    const [status, body, headers] = await forge.answer(request, await text(request));
    if (status === null) return void request.socket.destroy();
    const isText = typeof body === "string";
    response.writeHead(status, { "content-type": isText ? "text/plain" : "application/json", ...headers });
    response.end(isText ? body : JSON.stringify(body));
  });
  await once(server.listen(socket), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return forge;
}

/** A job of GitHub Actions. With no conclusion it is still running. */
export function job(name, conclusion = null, log = "") {
  return { name, conclusion, log };
}

class Forge {
  /** Each has `reviews`. A test may set `state`, `merged_at` and `mergeable`, and `staleHead` for a reply that lags a push. */
  pulls = [];
  issues = [];
  requests = [];
  permissions = {};
  /** What a commit has of each kind of check. */
  jobs = (_commit) => [];
  statuses = (_commit) => [];
  suites = (_commit) => [];
  /** May give a reply, `[status, body, headers]`, in place of the one that `usual` makes. A null status hangs up. */
  intercept = (_request, _usual) => undefined;
  #env;
  #logs = new Map();

  constructor(bare, env) {
    this.bare = bare;
    this.#env = env;
  }

  git(...args) {
    const identity = ["-c", "user.name=Person", "-c", "user.email=person@example.com"];
    return execaSync("git", [...identity, ...args], { cwd: this.bare, env: this.#env, extendEnv: false }).stdout;
  }

  tip(branch) {
    return this.git("for-each-ref", "--format=%(objectname)", `refs/heads/${branch}`);
  }

  /** Commits a file to a branch, as a person would on the forge's site. */
  commit(branch, file, content) {
    const dir = `${this.bare}.edit`;
    this.git("worktree", "add", "-q", dir, branch);
    writeFileSync(join(dir, file), content);
    this.git("-C", dir, "add", file);
    this.git("-C", dir, "commit", "-q", "-m", `Edit ${file}`);
    this.git("worktree", "remove", dir);
  }

  async answer({ method, url, headers }, body) {
    const { pathname: path, searchParams: query } = new URL(url, `https://${HOST}`);
    const request = { method, path, query, body: body && JSON.parse(body), at: Date.now() };
    this.requests.push(request);
    if (path.startsWith("/signed-log/")) return [200, this.#logs.get(Number(path.split("/")[2]))];
    if (headers.authorization !== `token ${TOKEN}`) return [401, { message: "Bad credentials" }];
    const usual = () => this.#route(request);
    return (await this.intercept(request, usual)) ?? usual();
  }

  #route({ method, path, query, body }) {
    const size = Math.min(100, Number(query.get("per_page") ?? 30));
    const page = (items) => items.slice((Number(query.get("page") ?? 1) - 1) * size).slice(0, size);
    const counted = (key, items, more) => [200, { ...more, total_count: items.length, [key]: page(items) }];
    const ofPull = (reply) => (params) =>
      this.pulls[params.n - 1] ? reply(this.pulls[params.n - 1], params) : NOT_FOUND;
    const routes = {
      "GET ": () => [200, { full_name: REPOSITORY, archived: false }],
      "GET /branches/:name": ({ name }) => (this.tip(name) ? [200, { name }] : [404, { message: "Branch not found" }]),
      "GET /issues": () => [200, page(this.issues)],
      "GET /pulls": () => {
        const [head, state] = [query.get("head"), query.get("state") ?? "open"];
        const found = this.pulls.filter(
          (pull) => (!head || `acme:${pull.branch}` === head) && [pull.state, "all"].includes(state),
        );
        return [200, page(found.reverse().map((pull) => ({ ...this.#present(pull), mergeable: undefined })))];
      },
      "POST /pulls": () => this.#open(body),
      "GET /pulls/:n": ofPull((pull) => [200, this.#present(pull)]),
      "PATCH /pulls/:n": ofPull((pull) => [200, this.#present(Object.assign(pull, body))]),
      "GET /pulls/:n/reviews": ofPull(({ reviews }) => [
        200,
        page(
          reviews.map(({ by, state, body = "" }, at) => ({
            id: at + 1,
            user: { login: by },
            state,
            body,
            author_association: "MEMBER",
          })),
        ),
      ]),
      "GET /pulls/:n/reviews/:id/comments": ofPull(({ reviews }, { id }) => [
        200,
        page(reviews[id - 1].comments ?? []),
      ]),
      "GET /collaborators/:login/permission": ({ login }) =>
        this.permissions[login] ? [200, { permission: this.permissions[login] }] : NOT_FOUND,
      "GET /commits/:sha/check-runs": ({ sha }) =>
        counted(
          "check_runs",
          this.jobs(sha).map((job) => this.#checkRun(job)),
        ),
      "GET /commits/:sha/check-suites": ({ sha }) => {
        const idleApp = { status: "queued", conclusion: null, app: { slug: "some-app" }, latest_check_runs_count: 0 };
        return counted("check_suites", [idleApp, ...this.suites(sha)]);
      },
      "GET /commits/:sha/status": ({ sha }) => {
        const statuses = this.statuses(sha);
        const has = (...states) => statuses.some(({ state }) => states.includes(state));
        const state = has("error", "failure") ? "failure" : has("pending") || !has("success") ? "pending" : "success";
        return counted("statuses", statuses, { state });
      },
      "GET /actions/jobs/:id/logs": ({ id }) => [302, "", { location: `https://logs.${HOST}/signed-log/${id}` }],
    };
    for (const [route, reply] of Object.entries(routes)) {
      const [verb, pattern] = route.split(" ");
      const matched = verb === method && match(`/api/v3/repos/${REPOSITORY}${pattern}`, { trailing: false })(path);
      if (matched) return reply(matched.params);
    }
    return NOT_FOUND;
  }

  #open({ head, base, title, body }) {
    const branch = head.replace(/^acme:/, "");
    const invalid = (error) => [422, { message: "Validation Failed", errors: [{ resource: "PullRequest", ...error }] }];
    if (!this.tip(branch)) return invalid({ field: "head", code: "invalid" });
    if (!this.tip(base)) return invalid({ field: "base", code: "invalid" });
    if (this.pulls.some((pull) => pull.state === "open" && pull.branch === branch && pull.base === base))
      return invalid({ code: "custom", message: `A pull request already exists for acme:${branch}.` });
    if (!this.git("rev-list", `${base}..${branch}`))
      return invalid({ code: "custom", message: `No commits between ${base} and ${branch}` });
    const number = this.pulls.length + 1;
    this.pulls.push({
      number,
      branch,
      base,
      title,
      body,
      state: "open",
      merged_at: null,
      mergeable: null,
      reviews: [],
    });
    return [201, this.#present(this.pulls.at(-1))];
  }

  #present(pull) {
    const { number, branch, base, title, body, state, merged_at, mergeable, staleHead } = pull;
    // A pull request that has ended no longer follows its branch.
    if (state === "open") pull.head = this.tip(branch);
    return {
      ...{ number, title, body, state, merged_at, mergeable },
      html_url: `https://${HOST}/${REPOSITORY}/pull/${number}`,
      head: { ref: branch, sha: staleHead ?? pull.head },
      base: { ref: base, sha: this.tip(base) },
    };
  }

  #checkRun({ name, conclusion, log }) {
    const id = this.#logs.size + 1;
    this.#logs.set(id, log.replace(/^/gm, "2026-01-01T00:00:00.0000000Z "));
    return {
      ...{ id, name, conclusion, status: conclusion ? "completed" : "in_progress" },
      html_url: `https://${HOST}/${REPOSITORY}/runs/${id}`,
      output: { title: null, summary: null, text: null },
      app: { slug: "github-actions" },
    };
  }
}
