import { expect, test } from "vitest";
import { modifiedAmong, untrackedInTheWay } from "../../src/git/in-the-way.ts";
import { differences } from "../../src/git/trees.ts";
import { repository } from "../support/repository.js";

test.each([
  ["a link takes a folder's place", "mv api server; ln -s server api", "echo mine >api/.env", ["api/.env"]],
  ["a file takes a folder's place", "rm -r api; echo 1 >api", "mkdir -p api/a/b; touch api/a/b/.env", ["api/a/"]],
  ["a file takes the place of a folder with nothing of the user's", "rm -r api; echo 1 >api", "mkdir api/empty", []],
  ["a folder takes a link's place", "rm lib; cp -r api lib", ":", []],
  ["a folder takes an ignored file's place", "mkdir .env; touch .env/a; git add -f .env", "touch .env", [".env"]],
])("what is in the way when %s", async (_, change, mine, inTheWay) => {
  const { repo, sh } = await repository({ ".gitignore": ".env\n", "api/code": "1\n" });
  sh(`ln -s api lib; git add .; git commit -qm Link; git switch -qc next
    ${change}; git add -A; git commit -qm Change; git switch -q -; ${mine}`);
  expect(await untrackedInTheWay(repo, await differences(repo, "HEAD", "next"))).toEqual(inTheWay);
});

test.each(["--assume-unchanged", "--skip-worktree"])("an edit is found though %s hides it", async (flag) => {
  const { repo, sh } = await repository({ edited: "1\n", same: "1\n", other: "1\n" });
  sh(`git update-index ${flag} edited same other; echo 2 | tee edited >other`);
  expect(await modifiedAmong(repo, ["edited", "same"])).toEqual(["edited"]);
});
