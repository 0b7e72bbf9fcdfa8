// The wording of what an idle process waits for, shared by Linux and macOS.

const EDITOR = /^(vi|view|n?vim|vim\.\w+|nano|pico|emacs(client)?|ed|editor|micro|hx|joe)$/;
const MOST_PORTS = 5;

export const STOPPED = "stopped by a signal";

/** `programs` are names without their folder. */
export function editorCause(programs: string[]): string | null {
  const editor = programs.find((name) => EDITOR.test(name));
  return editor ? `waiting in an editor (${editor})` : null;
}

export function listeningCause(ports: number[]): string | null {
  const shown = [...new Set(ports)].sort((a, b) => a - b).slice(0, MOST_PORTS);
  return shown.length > 0 ? `listening on ${shown.length === 1 ? "port" : "ports"} ${shown.join(", ")}` : null;
}
