import { expect, test } from "vitest";
import { secretsInChange } from "../../../src/git/secret-scan.ts";
import { differences } from "../../../src/git/trees.ts";
import { Secrets } from "../../../src/secrets/secrets.ts";
import { repository } from "../../support/repository.js";

const KEY = "made-up-0123456789";
const secrets = new Secrets({ API_KEY: KEY });

async function foundAfter({ box, repo, sh }, files) {
  for (const [name, content] of Object.entries(files)) box.write(name, content);
  sh("git add .; git commit -qm Work");
  return secretsInChange(repo, secrets, "HEAD^", await differences(repo, "HEAD^", "HEAD"));
}

test("a secret is found wherever a large file is cut, with lines or without", async () => {
  const cuts = [2 ** 16, 2 ** 17, 2 ** 17 + secrets.reach, 2 ** 20, 2 ** 21];
  const around = (filler, at) => Buffer.alloc(2 ** 21 + 9, filler).fill(KEY, at - 9, at + 9);
  const files = cuts.flatMap((at) => [
    [`line-${at}`, around("x", at)],
    [`lines-${at}`, around("some text\n", at)],
  ]);
  const found = await foundAfter(await repository(), { ...Object.fromEntries(files), clean: Buffer.alloc(2 ** 21) });
  expect(found.sort()).toEqual(files.map(([name]) => name).sort());
});

test("a line that a large file already had is not the task's doing, wherever it has moved", async () => {
  const text = `${"some text\n".repeat(200_000)}key ${KEY}\n`;
  const project = await repository({ kept: text, added: text });
  expect(await foundAfter(project, { kept: `first\n${text}`, added: `${KEY}\n${text}` })).toEqual(["added"]);
});
