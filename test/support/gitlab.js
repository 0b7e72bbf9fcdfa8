// A stand-in for the parts of GitLab's REST API that merge requests use, after its documents. The real `glab` reaches it
// on loopback.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Forge, NOT_FOUND, pageOf, route, TOKEN } from "./forge.js";

const HOST = "127.0.0.1";

/** Gives a sandbox, which must be a git repository, the real `glab` and a remote on a mock GitLab. */
export async function mockGitLab(box, onTestFinished) {
  const forge = new GitLab(box, "glab", `https://${HOST}/acme/tools/widgets.git`);
  const { port } = await forge.listen({ host: HOST, port: 0 }, onTestFinished);
  const config = join(box.env.HOME, ".config/glab-cli");
  const hosts = { [HOST]: { token: TOKEN, api_host: `${HOST}:${port}`, api_protocol: "http" } };
  mkdirSync(config, { recursive: true });
  writeFileSync(join(config, "config.yml"), JSON.stringify({ check_update: false, telemetry: false, hosts }), {
    mode: 0o600,
  });
  return forge;
}

/** Each of `pulls` has `reviewers` and `discussions`, as GitLab gives them. */
class GitLab extends Forge {
  /** Access levels, by user id. */
  members = {};

  answer({ method, path, query, body, headers }) {
    if (headers["private-token"] !== TOKEN) return [401, { message: "401 Unauthorized" }];
    const [, rest] = /^\/api\/v4\/projects\/(?:1|acme%2Ftools%2Fwidgets)(\/.*|)$/.exec(path) ?? [];
    if (rest === "") return [200, { id: 1, path_with_namespace: "acme/tools/widgets", archived: false }];
    const page = (items) => [200, pageOf(items, query)];
    const jobsOf = ({ head }) =>
      this.jobs(head).map(({ name, conclusion }, id) => ({
        id,
        name,
        status: conclusion ?? "running",
        allow_failure: false,
        web_url: "",
      }));
    const routes = {
      "GET /repository/branches/:name": ({ name }) =>
        this.tip(name) ? [200, { commit: { id: this.tip(name) } }] : NOT_FOUND,
      "GET /pipelines": () => page([]),
      "GET /merge_requests": () =>
        page(
          this.pulls
            .filter((pull) => pull.source_branch === query.get("source_branch"))
            .map((pull) => this.#present(pull)),
        ),
      "POST /merge_requests": () => {
        this.pulls.push({ ...body, iid: this.pulls.length + 1, state: "opened", reviewers: [], discussions: [] });
        return [201, { ...this.#present(this.pulls.at(-1)), detailed_merge_status: "preparing", head_pipeline: null }];
      },
      "GET /merge_requests/:n": ({ n }) => [200, this.#present(this.pulls[n - 1])],
      "PUT /merge_requests/:n": ({ n }) => [200, this.#present(Object.assign(this.pulls[n - 1], body))],
      "GET /merge_requests/:n/reviewers": ({ n }) => page(this.pulls[n - 1].reviewers),
      "GET /merge_requests/:n/discussions": ({ n }) => page(this.pulls[n - 1].discussions),
      "GET /pipelines/:n/jobs": ({ n }) => page(jobsOf(this.pulls[n - 1])),
      "GET /jobs/:id/trace": ({ id }) => [200, this.jobs(this.pulls.at(-1).head)[id].log],
      "GET /members/all/:id": ({ id }) => (this.members[id] ? [200, { access_level: this.members[id] }] : NOT_FOUND),
    };
    return route(routes, method, rest ?? "/");
  }

  #present(pull) {
    const { iid, state, description, source_branch, target_branch } = pull;
    const sha = this.tip(source_branch);
    pull.head = sha;
    const ends = this.jobs(sha).map(({ conclusion }) => conclusion);
    const status = ends.includes(null) ? "running" : ends.includes("failed") ? "failed" : "success";
    return {
      ...{ iid, state, description, source_branch, target_branch, sha, source_project_id: 1 },
      ...{ has_conflicts: false, detailed_merge_status: "mergeable", blocking_discussions_resolved: true },
      web_url: `https://${HOST}/acme/tools/widgets/-/merge_requests/${iid}`,
      head_pipeline: { id: iid, project_id: 1, sha, ref: source_branch, status, web_url: "" },
    };
  }
}
