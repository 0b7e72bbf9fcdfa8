// What may import what. `npm run lint` checks these rules.
//
// dependency-cruiser parses with TypeScript 6, so package.json has that as "typescript". `tsc` is version 7.

const folders = (...names) => `^src/(${names.join("|")})/`;
const XSTATE = "node_modules/xstate/";
/** A rule with this lets types through. */
const CODE = { dependencyTypesNot: ["type-only"] };

const rules = [
  {
    name: "no-circles",
    comment: "Not of types either. Move what both files need into the lower one, or into a third.",
    from: {},
    to: { circular: true },
  },
  {
    name: "plain-code-knows-no-chart",
    from: {
      path: folders("agents", "forge", "git", "landing", "os", "panes", "plan", "process", "sandbox", "workspace"),
    },
    to: { path: [XSTATE, folders("machines", "actors")], ...CODE },
  },
  {
    name: "machines-do-no-io",
    comment: "A chart names its effects, and src/actors carries them out. A model.ts holds only schemas and types.",
    from: { path: folders("machines") },
    to: { pathNot: ["node_modules/", "/model\\.ts$", folders("machines", "agents", "contract", "text")], ...CODE },
  },
  {
    name: "views-use-the-api",
    from: { path: folders("ui/format", "ui/tui", "ui/web") },
    to: { path: "^src/", pathNot: folders("ui/format", "$1", "client", "contract", "text") },
  },
  {
    name: "clients-keep-out-of-the-daemon",
    comment: "Only the daemon runs tasks and opens the store, but for one look at it when no daemon runs.",
    from: { path: folders("ui", "client") },
    to: {
      path: folders("actors", "api", "commands", "project", "scheduler", "status", "store"),
      pathNot: "^src/store/peek",
    },
  },
  {
    name: "nothing-imports-a-view",
    from: { pathNot: folders("ui") },
    to: { path: folders("ui/cli", "ui/tui", "ui/web") },
  },
];

module.exports = {
  forbidden: rules.map((rule) => ({ ...rule, severity: "error" })),
  options: {
    parser: "tsc",
    tsPreCompilationDeps: true,
    doNotFollow: { path: "node_modules" },
    skipAnalysisNotInRules: true,
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "node", "default"] },
  },
};
