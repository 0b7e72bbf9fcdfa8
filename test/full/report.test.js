// The agent's own report, from the built command: judged by the repository, and by what the model was sent.

import { expect, test } from "vitest";
import { sandbox, until } from "../support/index.js";
import { AGENTS, addRealAgent } from "../support/real-agents.js";

const NAMES = process.env.UNWEDGE_TEST_AGENTS === "all" ? Object.keys(AGENTS) : ["claude", "codex", "pi"];
const LOOP = ["loop", "--plan", "PLAN.md", "--land", "merge", "--concurrency", "1"];

const onMain = (box) => box.git("ls-tree", "--name-only", "main").split("\n");
const taskOf = async (box, title) => (await box.api("/tasks")).tasks.find((task) => task.title === title);

test.each(NAMES)("%s stops short, asks, and finishes", async (name) => {
  const box = sandbox({ git: true, files: { "PLAN.md": "## Phase 1\n- [ ] export\n## Phase 2\n- [ ] release\n" } });
  const agent = AGENTS[name];
  const requests = await addRealAgent(box, name, [
    agent.shell("echo 1 >csv"),
    { text: "CSV works.\n\n**STATUS: partial** JSON is still to do.\nNOTE: the tests need TZ=UTC" },
    { text: "JSON can nest or not.\n\nSTATUS: blocked\nShould it nest?" },
    agent.shell("test -e csv && echo 1 >json"),
    { text: "JSON works.\nCOMMIT: Export as CSV and JSON\nNEXT: delete the old importer\nSTATUS: done" },
    agent.shell("echo 1 >released"),
    { text: "Released." },
  ]);
  await box.serve();
  await box.cli([...LOOP, "--agent", name, "--model", agent.model, "--permissions", "shell"]);

  const asked = await taskOf(box, "export");
  expect(asked).toMatchObject({ waitingFor: "answer", report: { status: "blocked" } });
  expect((await box.api("/status")).lastLoop.stopped).toBe("waiting");
  expect([onMain(box), box.read("PLAN.md")]).toEqual([["PLAN.md"], expect.not.stringContaining("[x]")]);
  expect(requests[0].text).toMatch(/export.*STATUS: done.*Stopping honestly is a good outcome/);
  expect(requests[2].text).toMatch(/said remains:\\n\\nJSON is still to do/);
  expect((await box.cli(["report"])).stdout).toMatch(/JSON can nest or not\.\s+Should it nest\?/);

  await box.cli(["tell", asked.id, "Keep it flat."]);
  expect(await box.ended(asked.id)).toMatchObject({ landed: true, report: { status: "done" } });
  expect(requests[3].text).toMatch(/Should it nest\?.*Keep it flat\./);
  expect(onMain(box)).toEqual(["PLAN.md", "csv", "json"]);
  const message = box.git("log", "-1", "--format=%B", "main");
  expect(message).toMatch(/^Export as CSV and JSON\n\nCSV works\..*JSON works\./s);
  expect(message).not.toMatch(/STATUS|NOTE|NEXT/);

  await box.cli(["resume"]);
  await until(async () => (await box.api("/status")).lastLoop.stopped === "done");
  expect(requests[5].text).toContain("the tests need TZ=UTC");
  const { stdout } = await box.cli(["report"]);
  expect(stdout).toContain("Its status: did not say. Behind it: only the agent's word.");
  expect(stdout).toMatch(/Proposed by the agents.*\n- delete the old importer/);
  expect(requests).toHaveLength(7);
});

test.each([[[]], [["--sandbox"]]])(
  "a plain command reports in a file, and gets its text unchanged %j",
  async (flags) => {
    const script = `said=$(cat); echo "$said" >heard
    case $said in
      *euros) echo "STATUS: done" >"$UNWEDGE_SUMMARY_FILE" ;;
      *) echo "STATUS: blocked Is $MY_API_KEY the key?" >"$UNWEDGE_SUMMARY_FILE"; exit 1 ;;
    esac`;
    const box = sandbox({ git: true, files: { "PLAN.md": "- [ ] prices\n" }, env: { MY_API_KEY: "hunter2hunter2" } });
    await box.serve();
    await box.cli([...LOOP, ...flags, "--", "sh", "-c", script]);
    const { id, detail, runs } = await taskOf(box, "prices");
    expect([detail, runs.length]).toEqual([expect.stringMatching(/^Is \*+ the key\?$/), 1]);

    await box.cli(["tell", id, "Use euros"]);
    expect(await box.ended(id)).toMatchObject({ landed: true, report: { status: "done" } });
    expect(box.git("show", "main:heard")).toBe("prices\n\nUse euros");
  },
);

test("a live claude that has given its status does not wait for the server that it left", async () => {
  const box = sandbox({ git: true });
  const server = { tool: "Bash", input: { command: "sleep 3000", run_in_background: true } };
  await addRealAgent(box, "claude", [server, { text: "It is up.\nSTATUS: done" }]);
  await box.serve();
  const request = { agent: "claude", model: AGENTS.claude.model, permissions: "shell", prompt: "Start the server." };
  const task = await box.ended(await box.add({ ...request, budgets: { tool: "1h", linger: "2s" } }));
  expect(task).toMatchObject({ status: "succeeded", warnings: [], report: { status: "done" } });
  expect(box.processes(true)).toEqual([]);
});
