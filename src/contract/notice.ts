import * as z from "zod";

function notice<Kind extends string, Fields extends z.ZodRawShape>(kind: Kind, fields: Fields) {
  return z.object({ kind: z.literal(kind), ...fields });
}

const files = z.array(z.string());
const checkRun = z.object({ runId: z.string(), output: z.string().describe("the end of it") });

export const WeakenedTest = z.object({
  path: z.string(),
  name: z.string().describe("empty if it is not known which of the file's tests it is"),
  how: z.enum(["deleted", "skipped", "emptied", "loosened"]),
});

/** Something that a person should know of a task, though it may have succeeded. ui/format/notices.ts words each. */
export const Notice = z.discriminatedUnion("kind", [
  notice("tests-weakened", { tests: z.array(WeakenedTest) }),
  notice("tests-changed", { files }),
  notice("check-changed", { files }),
  notice("items-removed", { titles: z.array(z.string()) }).describe("its agent took these open tasks out of the plan"),
  notice("flaky-check", {
    failed: checkRun,
    passed: checkRun,
    clashed: z.boolean().describe("it failed beside another check, so checks now run one at a time"),
  }),
  notice("pushed-already", { commit: z.string(), upstream: z.string() }).describe(
    "it ended between its push and its landing",
  ),
  notice("hook-failed", { hook: z.string(), runId: z.string().nullable(), detail: z.string() }),
  notice("failed-after-result", { attempt: z.int(), detail: z.string() }),
  notice("untracked-deleted", { files, ref: z.string() }),
  notice("left-in-checkout", { files, ref: z.string() }),
  notice("written-in-checkout", { files }),
  notice("left-out", { folders: z.array(z.string()) }),
  notice("ignored-saved", { files, ref: z.string() }),
  notice("uncommitted-saved", { files, ref: z.string() }),
  notice("unpushed-commits", { count: z.int(), target: z.string() }),
  notice("no-forge-check", {}),
  notice("overstepped", { routes: z.array(z.string()) }).describe("its agent called these, and was refused"),
  notice("forge-checks-missing", { names: z.array(z.string()) }),
  notice("cost-unknown", {}),
  notice("queue-not-told", {}),
  notice("of-run", { runId: z.string(), text: z.string() }).describe("one of that run's `warnings`"),
  notice("other", { text: z.string() }).describe("such as an error in tidying up, in the words of what gave it"),
]);

export type Notice = z.infer<typeof Notice>;
export type WeakenedTest = z.infer<typeof WeakenedTest>;
