import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { workspaceEnv } from "../../src/workspace/environment.ts";
import { freePorts } from "../../src/workspace/ports.ts";
import { sandbox } from "../support/index.js";

function places() {
  const box = sandbox();
  const root = join(box.base, "workspace");
  const put = (path, text = "") => {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  };
  mkdirSync(root);
  return { box, root, put, envOf: (env) => workspaceEnv(env, { checkout: box.dir, root, cwd: root, port: 20_010 }) };
}

test("paths into the checkout lead into the workspace, also through a link", () => {
  const { box, root, envOf } = places();
  symlinkSync(box.dir, join(box.base, "link"));
  const given = {
    PATH: `${box.dir}/node_modules/.bin:${box.dir}-tools:bin:/usr/bin`,
    PYTHONPATH: `${box.base}/link/src`,
    NODE_PATH: `${box.dir}/`,
    PORT: "3000",
  };
  expect(envOf(given)).toEqual({
    PATH: `${root}/node_modules/.bin:${box.dir}-tools:bin:/usr/bin`,
    PYTHONPATH: `${root}/src`,
    NODE_PATH: root,
    PORT: "20010",
    UNWEDGE_PORT: "20010",
  });
});

test("the checkout's virtual environment gives way to the workspace's, once there is one", () => {
  const { box, root, put, envOf } = places();
  const given = { VIRTUAL_ENV: `${box.dir}/venv`, PATH: `${box.dir}/venv/bin:/usr/bin` };
  expect(envOf(given).VIRTUAL_ENV).toBeUndefined();
  put(`${root}/.venv/pyvenv.cfg`);
  expect(envOf(given)).toMatchObject({ VIRTUAL_ENV: `${root}/.venv`, PATH: `${root}/.venv/bin:/usr/bin` });
});

test("an environment elsewhere, with the checkout installed editable, finds the workspace's code first", () => {
  const { box, root, put, envOf } = places();
  const site = `${box.base}/venv/lib/python3.12/site-packages`;
  put(`${site}/shop.pth`, `import os\n${box.dir}/src\r\n/opt/other\n`);
  put(`${site}/__editable___tool_1_finder.py`, `MAPPING: dict[str, str] = {'tool': '${box.dir}/tools/tool'}\n`);
  expect(envOf({ VIRTUAL_ENV: `${box.base}/venv`, PATH: "/nowhere" }).PYTHONPATH).toBe(`${root}/src:${root}/tools`);
});

test.each([
  ["workspace/.venv", undefined],
  ["venv", "cd tests && ~/venv/bin/pytest -q"],
])("so does the environment %s, which is not active", (folder, command) => {
  const { box, root, put } = places();
  put(`${box.base}/${folder}/lib/python3.12/site-packages/shop.pth`, `${box.dir}/src\n`);
  const place = { checkout: box.dir, root, cwd: root, port: 20_010, command };
  expect(workspaceEnv({ HOME: box.base, PATH: "/nowhere" }, place).PYTHONPATH).toBe(`${root}/src`);
});

test("in a repository of dotfiles, the user's programs stay on PATH", () => {
  const { box, envOf } = places();
  expect(envOf({ HOME: box.dir, PATH: `${box.dir}/.local/bin` }).PATH).toBe(`${box.dir}/.local/bin`);
});

test("a workspace keeps its ports while they are free, and shares none", async () => {
  const firsts = await Promise.all([freePorts([]), freePorts([])]);
  expect(Math.abs(firsts[0] - firsts[1])).toBeGreaterThanOrEqual(10);
  const [first] = firsts;
  expect(await freePorts([], first)).toBe(first);
  expect(await freePorts([first], first)).not.toBe(first);
  const server = createServer();
  onTestFinished(() => server.close());
  await new Promise((resolve) => server.listen(first + 9, "127.0.0.1", resolve));
  expect(await freePorts([], first)).not.toBe(first);
});
