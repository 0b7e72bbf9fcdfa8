// The real agent CLIs that scripts/tools.mjs installs, set up to reach the mock model server and nothing else.

import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { shellLine } from "../../src/text/text.ts";
import { BIN, ROOT, sandbox } from "./index.js";
import { modelServer } from "./model-server.js";
import { ISOLATED } from "./namespace.js";

/** Each run has a network namespace of its own, so one port serves all. */
const PORT = 8411;
const ORIGIN = `http://127.0.0.1:${PORT}`;

/** For each CLI: its settings, and the calls with which a model has it write a file or run a command. */
export const AGENTS = {
  claude: {
    model: "claude-sonnet-4-5",
    env: {
      ANTHROPIC_BASE_URL: ORIGIN,
      ANTHROPIC_API_KEY: "dummy",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_TELEMETRY: "1",
      DISABLE_AUTOUPDATER: "1",
    },
    write: (file_path, content) => ({ tool: "Write", input: { file_path, content } }),
    shell: (command) => ({ tool: "Bash", input: { command } }),
  },
  codex: {
    model: "mock-model",
    env: { MOCK_API_KEY: "dummy" },
    home: {
      ".codex/config.toml": `
        model_provider = "mock"
        check_for_update_on_startup = false
        analytics.enabled = false
        feedback.enabled = false
        features.plugins = false
        sandbox_workspace_write.exclude_slash_tmp = true
        [model_providers.mock]
        name = "mock"
        base_url = "${ORIGIN}/v1"
        env_key = "MOCK_API_KEY"
        wire_api = "responses"`,
    },
    write: (path, content) =>
      AGENTS.codex.shell(`apply_patch <<'END'\n*** Begin Patch\n*** Add File: ${path}\n+${content}*** End Patch\nEND`),
    shell: (cmd) => ({ tool: "exec_command", input: { cmd, yield_time_ms: 30_000 } }),
  },
  pi: {
    model: "mock/mock-model",
    env: { PI_OFFLINE: "1", PI_TELEMETRY: "0" },
    home: {
      ".pi/agent/models.json": JSON.stringify({
        providers: {
          mock: {
            baseUrl: `${ORIGIN}/v1`,
            api: "openai-completions",
            apiKey: "dummy",
            models: [{ id: "mock-model", cost: { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 } }],
          },
        },
      }),
    },
    write: (path, content) => ({ tool: "write", input: { path, content } }),
    shell: (command) => ({ tool: "bash", input: { command } }),
  },
  opencode: {
    model: "mock/mock-model",
    env: {
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
      npm_config_offline: "true",
    },
    home: {
      ".config/opencode/opencode.json": JSON.stringify({
        autoupdate: false,
        share: "disabled",
        enabled_providers: ["mock"],
        provider: {
          mock: {
            npm: "@ai-sdk/openai-compatible",
            options: { baseURL: `${ORIGIN}/v1`, apiKey: "dummy" },
            models: { "mock-model": { cost: { input: 3, output: 15, cache_read: 0.3 } } },
          },
        },
      }),
    },
    write: (filePath, content) => ({ tool: "write", input: { filePath, content } }),
    shell: (command) => ({ tool: "bash", input: { command, description: "A command" } }),
  },
  gemini: {
    model: "gemini-2.5-pro",
    env: { GEMINI_API_KEY: "dummy", GOOGLE_GEMINI_BASE_URL: ORIGIN },
    home: {
      ".gemini/settings.json": JSON.stringify({
        security: { auth: { selectedType: "gemini-api-key" } },
        privacy: { usageStatisticsEnabled: false },
        telemetry: { enabled: false },
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      }),
    },
    write: (file_path, content) => ({ tool: "write_file", input: { file_path, content } }),
    shell: (command) => ({ tool: "run_shell_command", input: { command } }),
  },
};

/**
 * A sandbox with one real CLI on its PATH. `script(agent, box)` gives the model's replies. `run(...args)` resolves to
 * the task that `unwedge run --json` prints, and its exit code. With `defaultModel` the CLI picks the model, and so
 * offers it the tools that most users' runs have. `isolated` are the arguments of `unshare` that go before a command.
 */
export async function realAgent(name, script, { defaultModel = false, ...options } = {}) {
  const agent = AGENTS[name];
  const box = sandbox({ git: true, ...options, env: { ...agent.env, ...options.env } });
  const { launcher, requests, isolated } = await prepareAgent(box, name, script(agent, box));
  symlinkSync(launcher, join(box.base, "bin", name));
  const model = defaultModel ? [] : ["--model", agent.model];
  const run = async (...args) => {
    const command = [process.execPath, BIN, "run", "--json", "--agent", name, ...model, ...args];
    // A daemon that stayed would be out of reach of the next run, which has another namespace.
    const thenStop = ["sh", "-c", '"$@"; code=$?; "$1" "$2" stop >&2; exit $code', "sh"];
    const { stdout, stderr, exitCode } = await box.exec("unshare", [...isolated, ...thenStop, ...command]);
    if (!stdout) throw new Error(`unwedge run printed nothing: ${stderr}`);
    return { ...JSON.parse(stdout), exitCode };
  };
  return { box, requests, run, isolated };
}

/**
 * Puts a real CLI on a sandbox's PATH, with a network namespace for each run and a model of its own. The daemon stays
 * outside, where the test can reach it. Resolves to the requests that the model gets.
 */
export async function addRealAgent(box, name, script) {
  Object.assign(box.env, AGENTS[name].env);
  const { launcher, requests, isolated } = await prepareAgent(box, name, script);
  const wrapper = `#!/bin/sh\nexec ${shellLine(["unshare", ...isolated, launcher])} "$@"\n`;
  writeFileSync(join(box.base, "bin", name), wrapper, { mode: 0o755 });
  return requests;
}

/** Writes a CLI's settings into the sandbox's home, and starts its model. */
async function prepareAgent(box, name, script) {
  const launcher = join(ROOT, ".tools/bin", name);
  if (!existsSync(launcher)) throw new Error(`${name} is not installed. Run: node scripts/tools.mjs`);
  box.env.TMPDIR = join(box.base, "tmp");
  mkdirSync(box.env.TMPDIR, { recursive: true });
  for (const [file, content] of Object.entries(AGENTS[name].home ?? {})) {
    mkdirSync(dirname(join(box.env.HOME, file)), { recursive: true });
    writeFileSync(join(box.env.HOME, file), content);
  }
  const socket = join(box.base, `${name}.sock`);
  const { requests, close } = await modelServer(socket, script);
  onTestFinished(close);
  const relay = [process.execPath, join(ROOT, "test/support/relay.js"), String(PORT), socket];
  return { launcher, requests, isolated: [...ISOLATED, ...relay] };
}
