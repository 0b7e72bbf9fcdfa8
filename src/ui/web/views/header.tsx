import { useEffect, useState } from "preact/hooks";
import { addAction, pauseAction } from "../../format/presenter/loop-actions.ts";
import { spendOf } from "../../format/run.ts";
import { activeOf } from "../../format/status.ts";
import { SHORTCUTS } from "../keys.ts";
import { useLive } from "../live.ts";
import { switchTheme } from "../theme.ts";
import { ActionButtons } from "./acting.tsx";
import { Badge } from "./badge.tsx";
import { Dialog } from "./dialog.tsx";
import { Facts } from "./facts.tsx";

export function Header() {
  const { status, hosts, connected, readOnly } = useLive();
  const { loop, runs, queue, intake } = status;
  const project = status.project.split("/").at(-1);
  const title = `${connected ? activeOf(runs) : "stale"} · ${project} · unwedge`;
  useEffect(() => {
    document.title = title;
  }, [title]);
  return (
    <header class="top">
      <h1>
        <img src="/assets/icon.svg" alt="" width={26} height={26} />
        unwedge <span class="soft">{project}</span>
        <Badge word={connected ? "live" : "stale"} />
        {readOnly && <Badge word="read-only" />}
      </h1>
      <Facts
        look={connected ? "figures" : "figures stale"}
        facts={{
          Loop: `iteration ${loop.iteration} · phase ${loop.phase}`,
          Workers: activeOf(runs),
          Queue: `${queue.pending} waiting · ${queue.done} done`,
          [status.lastLoop ? "Spend since the loop began" : "Spend"]: spendOf(status.usage) || "none reported",
        }}
      />
      <div class="controls">
        <ActionButtons actions={[...(intake === "draining" ? [] : [pauseAction(status)]), addAction(status, hosts)]} />
        <button type="button" class="quiet" aria-keyshortcuts="t" onClick={switchTheme}>
          Theme
        </button>
        <Keys />
      </div>
    </header>
  );
}

function Keys() {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" class="quiet" aria-keyshortcuts="?" onClick={() => setOpen(true)}>
        Keys
      </button>
      {open && (
        <Dialog title="Keys" onClose={() => setOpen(false)}>
          <Facts look="facts keys" facts={Object.fromEntries(SHORTCUTS)} />
          <footer>
            <button type="button" onClick={() => setOpen(false)}>
              Close
            </button>
          </footer>
        </Dialog>
      )}
    </>
  );
}
