import { launch } from "./launcher.ts";

/** Ubuntu 22.04 has this one, and the tests run on it. */
const OLDEST = { major: 2, minor: 34 };
const TIMEOUT_MS = 30_000;

/** Throws unless the git on our PATH can make workspaces. */
export async function checkGitVersion(): Promise<void> {
  const { stdout } = await launch({ argv: ["git", "--version"], cwd: "/", env: process.env, timeoutMs: TIMEOUT_MS });
  const [version, major, minor] = /(\d+)\.(\d+)(\.\d+)?/.exec(stdout.toString()) ?? [];
  const isRecent = Number(major) > OLDEST.major || (Number(major) === OLDEST.major && Number(minor) >= OLDEST.minor);
  if (isRecent) return;
  const found = version ? `this is git ${version}` : "there is no git on PATH that runs";
  throw new Error(
    `A workspace needs git ${OLDEST.major}.${OLDEST.minor} or later, and ${found}. Install one, or use --workspace inplace`,
  );
}
