// Starts programs through small shells that are kept for a moment. To fork the daemon takes several times as long as most
// git commands do, and the watchdog waits meanwhile.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { checkRoomToSpawn } from "../os/shortage.ts";

export const IDLE_MS = 3000;
const GRACE_MS = 2000;
const POLL_MS = 50;
/** Printed on stderr once nothing but the program itself can fail. */
const STARTED = "+";

export interface Command {
  argv: string[];
  cwd: string;
  /** The whole environment. */
  env: NodeJS.ProcessEnv;
  input?: Buffer | string;
  timeoutMs: number;
}

export interface Outcome {
  /** As a shell gives it. Null if the time ran out, or the shell was killed too. */
  exitCode: number | null;
  stdout: Buffer;
  stderr: string;
  timedOut: boolean;
}

type Shell = ReturnType<typeof startShell>;

/** Each with the timer that ends it. */
const idle = new Map<Shell, NodeJS.Timeout>();

/**
 * Runs a command in a process group that holds no other, and ends the group at the time limit. `beforeStart` is given the
 * group's leader. If we die, the leader lives until the command has ended, and no longer.
 */
export async function launch(command: Command, beforeStart?: (leader: number) => Promise<void>): Promise<Outcome> {
  const shell = takeShell();
  const { pid } = shell;
  if (pid === undefined) throw await shell;
  let ending: Promise<void> | undefined;
  const timer = setTimeout(() => {
    ending = endGroup(pid);
  }, command.timeoutMs);
  try {
    await beforeStart?.(pid);
    const mark = randomUUID();
    shell.stdin.write(scriptFor(command, mark));
    const reply = await readReply(shell, mark);
    await ending;
    if (ending || !reply) {
      const { stderr } = await shell;
      if (!ending && /fork/i.test(stderr)) throw notStarted(stderr);
      return { exitCode: null, stdout: Buffer.alloc(0), stderr, timedOut: Boolean(ending) };
    }
    if (!reply.stderr.startsWith(STARTED)) throw notStarted(reply.stderr);
    keep(shell);
    return { ...reply, stderr: reply.stderr.slice(STARTED.length), timedOut: false };
  } finally {
    clearTimeout(timer);
    if (!idle.has(shell)) shell.stdin.destroy();
  }
}

function startShell() {
  checkRoomToSpawn(3);
  // A Ctrl-C that is meant for `serve` must not reach it.
  const options = { cwd: "/", env: {}, extendEnv: false, detached: true, reject: false } as const;
  return execa("/bin/sh", { ...options, buffer: { stdout: false } });
}

function takeShell(): Shell {
  for (const [shell, timer] of idle) {
    idle.delete(shell);
    clearTimeout(timer);
    if (shell.stdout.readable) return shell;
  }
  return startShell();
}

function keep(shell: Shell): void {
  const end = () => {
    idle.delete(shell);
    shell.stdin.end();
  };
  idle.set(shell, setTimeout(end, IDLE_MS));
}

/** The shell prints the program's output, and then its exit code and errors between two marks. It runs none of half a script. */
function scriptFor({ argv, cwd, env, input = "" }: Command, mark: string): string {
  const quote = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`;
  const variables = Object.entries(env).flatMap(([name, value]) =>
    value !== undefined && /^[a-z_]\w*$/i.test(name) ? `command export ${name}=${quote(value)}` : [],
  );
  const octal = (char: string) => `\\${char.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const bytes = Buffer.from(input).toString("latin1");
  // Each pipe costs two more processes.
  const feed = bytes ? `printf '${bytes.replace(/[^\w ./]/g, octal)}' 2>/dev/null |` : "exec </dev/null;";
  return `{
    errors=$(exec 2>&1 >&3 3>&-; ${feed} {
      cd -P ${quote(cwd)} || exit
      { :; ${variables.join("\n")}
      } 2>/dev/null
      printf ${STARTED} >&2
      exec ${argv.map(quote).join(" ")}
    })
    printf '${mark}%s %s${mark}' $? "$errors"
  } 3>&1\n`;
}

/** Null if the shell ends first. */
async function readReply(shell: Shell, mark: string) {
  const chunks: Buffer[] = [];
  let tail = "";
  for await (const chunk of shell.stdout.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    tail = (tail + chunk.subarray(-mark.length).toString("latin1")).slice(-mark.length);
    if (tail !== mark) continue;
    const output = Buffer.concat(chunks);
    const at = output.indexOf(mark);
    const [, code, stderr = ""] = /^(\d+) (.*)/s.exec(output.subarray(at + mark.length, -mark.length).toString()) ?? [];
    if (code) return { exitCode: Number(code), stdout: output.subarray(0, at), stderr };
  }
  return null;
}

/** A shell that cannot fork has met a shortage, which passes. */
function notStarted(said: string): Error {
  return Object.assign(new Error(said.trim()), /fork/i.test(said) && !/\bcd\b/.test(said) ? { code: "EAGAIN" } : {});
}

/** SIGTERM comes first, on which git removes its lock files. */
export async function endGroup(leader: number): Promise<void> {
  const signal = (name: NodeJS.Signals | 0) => {
    try {
      return process.kill(-leader, name);
    } catch {
      return false;
    }
  };
  signal("SIGTERM");
  for (let waited = 0; waited < GRACE_MS && signal(0); waited += POLL_MS) await sleep(POLL_MS);
  signal("SIGKILL");
}
