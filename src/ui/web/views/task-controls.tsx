/** @jsxImportSource preact */
import type { Task } from "../../../contract/task.ts";
import { useLive } from "../live.ts";
import { hrefOf } from "../route.ts";
import { DialogButton } from "./dialog.tsx";

/** Kill for a task that has not ended, and retry for one that has. */
export function TaskControls({ task: { id, title, endedAt } }: { task: Task }) {
  const { client, connected, act } = useLive();
  if (endedAt) {
    const retry = () => client.retry(id).then(() => location.assign(hrefOf({ kind: "task", id })));
    return (
      <button type="button" aria-keyshortcuts="r" disabled={!connected} onClick={() => act(retry(), "Queued again.")}>
        Retry
      </button>
    );
  }
  return (
    <DialogButton label="Kill" shortcut="x" title="Kill this task?" look="danger" disabled={!connected}>
      {(close) => (
        <>
          <p>
            <strong>{title}</strong>
          </p>
          <p>Its processes are ended, and it is not tried again unless you retry it.</p>
          <footer>
            <button type="button" onClick={close}>
              Leave it
            </button>
            <button
              type="button"
              class="danger"
              onClick={() => {
                close();
                act(client.cancel(id), "Cancelled.");
              }}
            >
              Kill it
            </button>
          </footer>
        </>
      )}
    </DialogButton>
  );
}
