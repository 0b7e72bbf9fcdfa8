import type { Row } from "../../contract/row.ts";
import type { Handlers } from "../handler.ts";
import { nextRow } from "../news.ts";
import type { Service } from "../service.ts";

const LONG_POLL_MS = 1000;
const MAX_TASKS = 1000;

export function taskHandlers({ tasks, journal }: Service) {
  return {
    submit: async ({ body }) => ({ id: await tasks.submit(body) }),
    tasks: ({ query }) => tasks.list({ ...query, limit: Math.min(query.limit, MAX_TASKS) }),
    async task({ params: { id }, query: { after } }) {
      if (after === undefined) return tasks.get(id);
      const isNews = (row: Row) => "taskId" in row && row.taskId === id && row.event !== "step";
      if (!journal.read({ after, taskId: id, limit: 20, last: true }).some(isNews))
        await nextRow(journal, isNews, LONG_POLL_MS);
      const seq = journal.lastSeq();
      return { ...(await tasks.get(id)), seq };
    },
    async cancel({ params: { id } }) {
      await tasks.cancel(id);
      return tasks.get(id);
    },
    async retry({ params: { id }, body }) {
      await tasks.retry(id, body);
      return { id };
    },
    takeOver: ({ params, body }) => tasks.takeOver(params.id, body.pid),
    lookUp: ({ params }) => tasks.lookUp(params.prefix),
  } satisfies Partial<Handlers>;
}
