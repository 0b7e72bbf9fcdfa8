// What the stand-ins for GitHub and GitLab share: bare repositories as their git side, and a server.

import { once } from "node:events";
import { existsSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { execaSync } from "execa";
import { match } from "path-to-regexp";
import { ROOT } from "./sandbox.js";

export const TOKEN = "dummy-forge-token";
export const NOT_FOUND = [404, { message: "Not Found" }];

/** A job of CI. With no conclusion it is still running. */
export function job(name, conclusion = null, log = "") {
  return { name, conclusion, log };
}

export class Forge {
  pulls = [];
  requests = [];
  /** The jobs that a commit has. */
  jobs = (_commit) => [];
  /** May give a reply, `[status, body, headers]`, in place of the one that `usual` makes. A null status hangs up. */
  intercept = (_request, _usual) => undefined;
  #env;

  /** Puts the real `cli` on the sandbox's PATH, and makes `url` its origin. */
  constructor(box, cli, url) {
    const program = join(ROOT, ".tools", cli, "bin", cli);
    if (!existsSync(program)) throw new Error(`${cli} is not installed. Run: node scripts/tools.mjs`);
    symlinkSync(program, join(box.base, "bin", cli));
    this.bare = join(box.base, "remote.git");
    this.#env = box.env;
    box.git("clone", "-q", "--bare", ".", this.bare);
    box.git("remote", "add", "origin", url);
    box.git("config", `url.${this.bare}.insteadOf`, url);
  }

  async listen(address, onTestFinished) {
    const server = createServer(async (incoming, response) => {
      const { pathname: path, searchParams: query } = new URL(incoming.url, "http://forge.invalid");
      const [{ method, headers }, sent] = [incoming, await text(incoming)];
      const request = { method, path, query, headers, body: sent && JSON.parse(sent), at: Date.now() };
      this.requests.push(request);
      const usual = () => this.answer(request);
      const [status, body, more] = (await this.intercept(request, usual)) ?? usual();
      if (status === null) return void incoming.socket.destroy();
      const isText = typeof body === "string";
      response.writeHead(status, { "content-type": isText ? "text/plain" : "application/json", ...more });
      response.end(isText ? body : JSON.stringify(body));
    });
    await once(server.listen(address), "listening");
    onTestFinished(() => server.close().closeAllConnections());
    return server.address();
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
}

/** The reply of the first of `routes`, each named "METHOD /path/:part", that matches. */
export function route(routes, method, path) {
  for (const [name, reply] of Object.entries(routes)) {
    const [verb, pattern] = name.split(" ");
    const matched = verb === method && match(pattern, { trailing: false })(path);
    if (matched) return reply(matched.params);
  }
  return NOT_FOUND;
}

export function pageOf(items, query) {
  const size = Math.min(100, Number(query.get("per_page") ?? 30));
  return items.slice((Number(query.get("page") ?? 1) - 1) * size).slice(0, size);
}
