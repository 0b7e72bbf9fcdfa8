import { useEffect, useRef } from "preact/hooks";
import { reviewOrder } from "../../format/presenter/review.ts";
import { useLive } from "../live.ts";
import { amendRoute, hrefOf } from "../route.ts";
import { TaskPage } from "./task-page.tsx";

/** Steps through the night's tasks, one at a time. */
export function ReviewPage() {
  const { status, night, route } = useLive();
  // A task keeps its place once it has been dealt with, so that Next and Previous stay where the person expects.
  const seen = useRef(new Set<string>()).current;
  for (const id of night ? reviewOrder(status, night) : []) seen.add(id);
  const order = [...seen];
  const id = route.id ?? order[0];
  useEffect(() => void (id && !route.id && amendRoute({ id })), [id, route.id]);
  if (!id) return <p class="empty">{night ? "There is nothing to review." : "Reading the night's tasks…"}</p>;
  const at = order.indexOf(id);
  const [previous, next] = [order[at - 1], order[at + 1]];
  return (
    <>
      <nav class="review-bar" aria-label="Review">
        <strong class="grow">{at < 0 ? "Review" : `${at + 1} of ${order.length}`}</strong>
        {previous && (
          <a class="button" aria-keyshortcuts="b" href={hrefOf({ kind: "review", id: previous })}>
            Previous
          </a>
        )}
        <a
          class="button"
          aria-keyshortcuts="n"
          href={hrefOf(next ? { kind: "review", id: next } : { kind: "overview" })}
        >
          {next ? "Next" : "Finish"}
        </a>
      </nav>
      <TaskPage key={id} id={id} forReview />
    </>
  );
}
