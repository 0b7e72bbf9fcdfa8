/** @jsxImportSource preact */
import { useEffect } from "preact/hooks";
import { spendOf } from "../../format/run.ts";
import { SHORTCUTS } from "../keys.ts";
import { useLive } from "../live.ts";
import { switchTheme } from "../theme.ts";
import { AddTask } from "./add-task.tsx";
import { Badge } from "./badge.tsx";
import { DialogButton } from "./dialog.tsx";
import { Facts } from "./facts.tsx";

export function Header() {
  const { status, connected, client, act } = useLive();
  const { loop, runs, queue, intake } = status;
  const project = status.project.split("/").at(-1);
  const resumable = intake === "paused" || (intake === "dormant" && queue.pending > 0) || loop.phase === "halted";
  const title = `${connected ? `${runs.active} active` : "stale"} · ${project} · unwedge`;
  useEffect(() => {
    document.title = title;
  }, [title]);
  return (
    <header class="top">
      <h1>
        <img src="/assets/icon.svg" alt="" width={26} height={26} />
        unwedge <span class="soft">{project}</span>
      </h1>
      <Facts
        look={connected ? "figures" : "figures stale"}
        facts={{
          Loop: `iteration ${loop.iteration} · phase ${loop.phase}`,
          Workers: `${runs.active} active`,
          Queue: `${queue.pending} waiting · ${queue.done} done`,
          Spend: spendOf(status.usage) || "none reported",
        }}
      />
      <div class="controls">
        <Badge word={connected ? "live" : "stale"} />
        <button
          type="button"
          aria-keyshortcuts="p"
          disabled={!connected || intake === "draining"}
          onClick={() => (resumable ? act(client.resume(), "Resumed.") : act(client.pause(), "Paused."))}
        >
          {resumable ? "Resume" : "Pause"}
        </button>
        <DialogButton label="Add task" shortcut="a" title="Add a task" look="primary" disabled={!connected}>
          {(close) => <AddTask close={close} />}
        </DialogButton>
        <button type="button" class="quiet" aria-keyshortcuts="t" onClick={switchTheme}>
          Theme
        </button>
        <DialogButton label="Keys" shortcut="?" title="Keys" look="quiet">
          {(close) => (
            <>
              <Facts look="facts keys" facts={Object.fromEntries(SHORTCUTS)} />
              <footer>
                <button type="button" onClick={close}>
                  Close
                </button>
              </footer>
            </>
          )}
        </DialogButton>
      </div>
    </header>
  );
}
