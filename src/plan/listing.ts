import * as z from "zod";
import { TaskId, TaskRequest } from "../contract/task.ts";
import { fenced, QUOTED_AS_DATA } from "../text/quote.ts";

const Id = z.union([z.number().transform(String), z.string()]).pipe(TaskId);

/** One line from a source command. Fields that a tracker adds of its own accord are dropped. */
const Listed = z.object({
  ...TaskRequest.omit({ now: true, caller: true, attached: true }).shape,
  id: Id.optional(),
  after: z.array(Id).optional(),
  /** Other people's text, such as an issue's. It follows the prompt, as data. */
  quote: z.string().nullish(),
});

const QUOTE_CHARS = 50_000;

export type Listed = Omit<z.infer<typeof Listed>, "quote">;

export function parseListing(output: string): Listed[] {
  return output.split("\n").flatMap((text, index) => {
    const line = text.trim();
    if (!line) return [];
    const fail = (why: string) =>
      new Error(`line ${index + 1} from the source command ${why}. Expected {"id": "…", "prompt": "…"}`);
    let json: unknown;
    try {
      json = JSON.parse(line);
    } catch {
      throw fail("is not JSON");
    }
    const { data, error } = Listed.safeParse(json);
    if (!data)
      throw fail(
        `is no task: ${error.issues.map(({ path, message }) => `${path.join(".")} ${message}`.trim()).join("; ")}`,
      );
    if (!data.prompt && !data.command) throw fail("has no prompt");
    const { quote, ...task } = data;
    if (!quote) return [task];
    return [
      { ...task, prompt: [task.prompt, QUOTED_AS_DATA, fenced(quote, QUOTE_CHARS)].filter(Boolean).join("\n\n") },
    ];
  });
}
