import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { REFERENCE_DIR, referencePages } from "../scripts/reference/pages.mjs";
import { ROOT } from "./support/sandbox.js";

const read = (path) => readFileSync(path, "utf8");

test("the reference is that of today's code", async () => {
  for (const [file, text] of Object.entries(await referencePages()))
    expect(read(join(REFERENCE_DIR, file)), "run `node scripts/reference.mjs`").toBe(text);
});

test("every link in the manual leads to a file, and to a heading if it names one", () => {
  const docs = readdirSync(join(ROOT, "docs"), { recursive: true }).map((name) => join("docs", name));
  const pages = ["README.md", "CHANGELOG.md", ...docs.filter((name) => name.endsWith(".md"))];
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .trim()
      .replaceAll(" ", "-");
  const broken = pages.flatMap((page) =>
    [...read(join(ROOT, page)).matchAll(/\]\((?!https:)([^)#]*)(?:#([^)]+))?\)/g)].flatMap(([link, file, anchor]) => {
      const path = join(ROOT, file ? join(dirname(page), file) : page);
      const isThere =
        existsSync(path) &&
        (!anchor ||
          read(path)
            .match(/^#+ .*/gm)
            .map(anchorOf)
            .includes(anchor));
      return isThere ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});
