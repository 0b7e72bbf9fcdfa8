export interface Workspace {
  cwd: string;
  worktree: { path: string; repo: string; branch: string; target: string | null } | null;
}
