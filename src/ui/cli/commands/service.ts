import { basename, join } from "node:path";
import { ENTRY } from "../../../os/install.ts";
import { findProject, type Project, shortHash, slug } from "../../../os/project.ts";
import type { Invocation } from "../invocation.ts";
import { print, say } from "../terminal.ts";

const COMMAND = [process.execPath, ENTRY, "serve"];

export default async function service({ options }: Invocation<{ format?: string }>): Promise<undefined> {
  const project = findProject();
  const name = `unwedge-${slug(basename(project.root))}-${shortHash(project.root)}`;
  const env = { PATH: process.env.PATH ?? "", UNWEDGE_STATE_DIR: project.stateDir };
  if ((options.format ?? (process.platform === "darwin" ? "launchd" : "systemd")) === "launchd") {
    print(plist(name, project, env));
    say(`Save this as ~/Library/LaunchAgents/${name}.plist, then: launchctl load ~/Library/LaunchAgents/${name}.plist`);
  } else {
    print(unit(project, env));
    say(`Save this as ~/.config/systemd/user/${name}.service, then: systemctl --user enable --now ${name}`);
  }
}

function unit({ root }: Project, env: Record<string, string>): string {
  const literal = (text: string) => text.replaceAll("%", "%%").replaceAll("\n", " ");
  const quoted = (text: string) => literal(JSON.stringify(text));
  return `[Unit]
Description=unwedge for ${literal(root)}

[Service]
WorkingDirectory=${literal(root)}
ExecStart=${COMMAND.map((word) => quoted(word).replaceAll("$", () => "$$")).join(" ")}
${Object.entries(env)
  .map(([name, value]) => `Environment=${quoted(`${name}=${value}`)}`)
  .join("\n")}
Restart=on-failure
RestartSec=1
# Workers outlive a restart, and the next daemon adopts them.
KillMode=process
OOMPolicy=continue

[Install]
WantedBy=default.target`;
}

function plist(label: string, { root, stateDir }: Project, env: Record<string, string>): string {
  const string = (text: string) =>
    `<string>${text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;")}</string>`;
  return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${string(label)}
  <key>ProgramArguments</key><array>${COMMAND.map(string).join("")}</array>
  <key>WorkingDirectory</key>${string(root)}
  <key>EnvironmentVariables</key>
  <dict>${Object.entries(env)
    .map(([name, value]) => `<key>${name}</key>${string(value)}`)
    .join("")}</dict>
  <key>StandardErrorPath</key>${string(join(stateDir, "daemon.log"))}
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>AbandonProcessGroup</key><true/>
</dict>
</plist>`;
}
