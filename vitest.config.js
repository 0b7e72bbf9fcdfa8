import { defineConfig } from "vitest/config";

// Tests wait on conditions, so these limits only decide how long a failure takes to show.
const timeouts = { testTimeout: 90_000, hookTimeout: 60_000 };

export default defineConfig({
  test: {
    // Most tests wait for other processes, so more run at once than there are cores.
    maxWorkers: 3,
    projects: [
      { test: { name: "quick", include: ["test/**/*.test.js"], exclude: ["test/full/**"], ...timeouts } },
      { test: { name: "full", include: ["test/full/**/*.test.js"], ...timeouts } },
    ],
  },
});
