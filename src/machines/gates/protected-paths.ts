import picomatch from "picomatch";
import { someFiles } from "../../text/text.ts";
import { failedAs } from "../task/record.ts";
import { fail, findingsOf, type Gate, pass } from "./gate.ts";

/** The work changes no path that `--protect` names. */
export const protectedPaths: Gate = {
  name: "protected",
  appliesTo: ({ job }) => job.protect.length > 0,
  judge(task) {
    const isProtected = matcherOf(task.job.protect);
    const touched = findingsOf(task).files.flatMap(({ path }) => (isProtected(path) ? path : []));
    if (touched.length === 0) return pass("it changed no protected path");
    const detail = `it changed ${someFiles(touched)}, which it may not`;
    return fail(
      failedAs("protected", detail),
      `The previous attempt was refused: ${detail}. Put those files back as they were, and do the task without changing them.`,
    );
  },
};

/** As in .gitignore, a glob with no slash matches at any depth, and one that matches a folder covers all in it. */
function matcherOf(globs: string[]): (path: string) => boolean {
  const patterns = globs.flatMap((glob) => {
    const bare = glob.replace(/\/+$/, "");
    const fromRoot = bare.includes("/") ? bare.replace(/^\.?\//, "") : `**/${bare}`;
    return [fromRoot, `${fromRoot}/**`];
  });
  return picomatch(patterns, { dot: true });
}
