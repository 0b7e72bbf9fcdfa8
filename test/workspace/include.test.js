import { join } from "node:path";
import { expect, test } from "vitest";
import { Environments } from "../../src/secrets/environments.ts";
import { copyIncluded, includedPaths } from "../../src/workspace/include.ts";
import { learnSecrets } from "../../src/workspace/task-secrets.ts";
import { repository } from "../support/repository.js";

const IGNORED = ".env*\nnode_modules\nlocal/\ncerts/\nprivate.txt\n";

test("what git ignores and the file matches is included, however the file was saved", async () => {
  const { box, repo } = await repository({ ".gitignore": IGNORED, "api/a.js": "" });
  const files =
    ".env .env.prod api/.env new/.env node_modules/a/.env local/db/a.key local/b certs/a private.txt untracked";
  for (const name of files.split(" ")) box.write(name, "");
  expect(await includedPaths(repo)).toEqual([]);
  box.write(
    ".worktreeinclude",
    "\ufeff.env*\r\n\r\n# Not this one\r\n!.env.prod\r\nlocal/**/*.key\r\ncerts/\r\nuntracked\r\n*.js",
  );
  expect((await includedPaths(repo)).sort()).toEqual([".env", "api/.env", "certs", "local/db/a.key", "new/.env"]);
});

test("each copy undoes what the last task did to the files, and follows the checkout", async () => {
  const { box, repo, sh, clone } = await repository();
  const workspace = await clone();
  sh(`printf '${IGNORED}' >.gitignore; printf '.env*\ncerts\n' >.worktreeinclude
    echo A=1 >../shared; ln -s ../shared .env; echo B=1 >.env.old; mkdir certs; echo c >certs/a`);
  const copied = await copyIncluded(repo, workspace);
  expect(sh("cat .env .env.old certs/a", workspace.root)).toBe("A=1\nB=1\nc");

  sh("echo A=2 >.env; echo x >certs/extra; ln -sf $OUT/outside certs/a", workspace.root);
  sh("rm .env.old");
  await copyIncluded(repo, workspace, copied);
  expect(sh("cat .env certs/*; ls -A", workspace.root)).toBe("A=1\nc\n.env\n.git\ncerts");
  expect([box.read(".env"), box.recorded("outside")]).toEqual(["A=1\n", []]);
});

test("a copy neither replaces a committed file nor follows a committed link", async () => {
  const { box, repo, sh, clone } = await repository();
  const workspace = await clone();
  sh("echo committed >.env; ln -s $OUT api; git add .; git commit -qm Work", workspace.root);
  sh("echo .env | tee .gitignore >.worktreeinclude; mkdir api; echo mine | tee .env >api/.env");
  expect(await copyIncluded(repo, workspace)).toEqual([]);
  expect([sh("cat .env", workspace.root), box.recorded(".env")]).toEqual(["committed", []]);
});

test("the secrets of included files are masked, but for values that the target holds", async () => {
  const { box, sh } = await repository({
    ".gitignore": IGNORED,
    ".worktreeinclude": ".env\n",
    "a.yaml": "postgres:16",
  });
  box.write(
    ".env",
    '\ufeffexport API_KEY="made-up-key-1" # mine\r\nMODE=development\r\nDB=postgres://me:postgres@db/a\r\n',
  );
  box.write(".env.prod", "API_KEY=made-up-key-2");
  sh(`mkdir -p ${join(box.state, "tasks")}`);
  const environments = new Environments(box.state);
  environments.keep("a", { caller: { TOKEN: "made-up-token" } });
  const masked = async () => {
    await learnSecrets(environments, "a", { cwd: box.dir, worktree: { target: "main" } });
    return new Environments(box.state).secretsOf("a").mask("made-up-key-1 made-up-token postgres development");
  };
  expect(await masked()).toBe("************* ************* postgres development");
  sh("git rm -q a.yaml; echo made-up-token >'b [1]'; git add .; git commit -qm Change");
  expect(await masked()).toBe("************* made-up-token ******** development");
  environments.forget("a");
  expect(sh(`ls ${join(box.state, "tasks")}`)).toBe("");
});
