// The package managers whose setup is known. To add one, add its row.

export interface PackageManager {
  /** One folder gets one install for each language. */
  language: "javascript" | "python";
  /** As the `packageManager` field of package.json has it. */
  name: string;
  lockFiles: string[];
  /** A file beside the lock file, without which this row does not apply. */
  beside?: string;
  /** Installs what the lock file holds, and fails if a manifest asks for anything else. */
  install: string;
  /** Brings the lock file up to date with the manifests, and changes no version that it need not. */
  relock: string;
}

/** Where one folder has several lock files, the earlier row wins. */
export const PACKAGE_MANAGERS: PackageManager[] = [
  {
    language: "javascript",
    name: "pnpm",
    lockFiles: ["pnpm-lock.yaml"],
    install: "pnpm install --frozen-lockfile",
    relock: "pnpm install --lockfile-only --no-frozen-lockfile",
  },
  {
    language: "javascript",
    name: "yarn",
    lockFiles: ["yarn.lock"],
    beside: ".yarnrc.yml",
    install: "yarn install --immutable",
    relock: "yarn install --mode update-lockfile --no-immutable",
  },
  {
    language: "javascript",
    name: "yarn",
    lockFiles: ["yarn.lock"],
    // Yarn 1's flag alone misses a change to the manifest of one of a monorepo's packages.
    install: "yarn install --frozen-lockfile && yarn check --integrity",
    relock: "yarn install --ignore-scripts",
  },
  {
    language: "javascript",
    name: "bun",
    lockFiles: ["bun.lock", "bun.lockb"],
    install: "bun install --frozen-lockfile",
    relock: "bun install --lockfile-only",
  },
  {
    language: "javascript",
    name: "npm",
    lockFiles: ["package-lock.json", "npm-shrinkwrap.json"],
    install: "npm ci",
    relock: "npm install --package-lock-only --ignore-scripts",
  },
  {
    language: "python",
    name: "uv",
    lockFiles: ["uv.lock"],
    install: "uv sync --locked --all-packages",
    relock: "uv lock",
  },
  {
    language: "python",
    name: "poetry",
    lockFiles: ["poetry.lock"],
    // Poetry would otherwise install into an active environment, which all workspaces and the user share.
    // Its versions share no flag that removes what the lock file no longer has.
    install: "rm -rf .venv && env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_IN_PROJECT=true poetry install",
    relock: "poetry lock --no-update || poetry lock",
  },
];

/** The files that decide what an install does, in any folder. A setup of the user's own may be for any language. */
export const SETUP_INPUTS = [
  ...PACKAGE_MANAGERS.flatMap(({ lockFiles }) => lockFiles),
  ...["package.json", "pnpm-workspace.yaml", ".pnpmfile.cjs", "bunfig.toml", "*.patch"],
  ...[".npmrc", ".yarnrc", ".yarnrc.yml", ".nvmrc", ".node-version", ".tool-versions"],
  ...["pyproject.toml", "uv.toml", "poetry.toml", "setup.py", "setup.cfg", ".python-version"],
  ...["requirements*.txt", "Pipfile", "Pipfile.lock", "pdm.lock"],
  ...["Cargo.toml", "Cargo.lock", "go.mod", "go.sum", "Gemfile", "Gemfile.lock"],
  ...["composer.json", "composer.lock", "mix.exs", "mix.lock"],
];
