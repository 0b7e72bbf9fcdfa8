// Carries out the presenter's actions: a button for each, a dialog for those that ask first, and a toast for the result.

import { useEffect, useRef, useState } from "preact/hooks";
import type { Client } from "../../../client/client.ts";
import { type Action, type Entry, newEntry, perform } from "../../format/presenter/action.ts";
import { useLive } from "../live.ts";
import { currentRoute, hrefOf } from "../route.ts";
import { ActionForm } from "./action-form.tsx";
import { Dialog } from "./dialog.tsx";
import { Prose } from "./prose.tsx";

const TOAST_MS = 6000;
const WAITING = "Waiting for the daemon…";

/** With `keyed`, their keys work too. A list of many tasks leaves that off, since a key could mean any of them. */
export function ActionButtons({ actions, keyed = true }: { actions: Action[]; keyed?: boolean }) {
  const { connected, start, readOnly } = useLive();
  if (readOnly) return null;
  return actions.map((action) => (
    <button
      key={action.id}
      type="button"
      class={action.look}
      aria-keyshortcuts={keyed ? action.key : undefined}
      disabled={!connected}
      // By the second click of a double one, another button may have taken this one's place.
      onClick={({ detail }) => detail < 2 && start(action)}
    >
      {action.label}
    </button>
  ));
}

/** The dialog belongs to the app, so it keeps the action that was clicked, whatever becomes of the button. */
export function useActing(client: Client) {
  const [asking, setAsking] = useState<{ action: Action; problem?: string } | null>(null);
  const [sending, setSending] = useState<Action | null>(null);
  const [toast, setToast] = useState<{ text: string } | null>(null);
  /** What was typed for each action, until it has been sent. */
  const drafts = useRef(new Map<string, Entry>()).current;
  useEffect(() => {
    if (!toast) return;
    const timer = setTimeout(() => setToast(null), TOAST_MS);
    return () => clearTimeout(timer);
  }, [toast]);
  // A button that has done its job is often taken away, and the focus with it.
  useEffect(() => {
    if (toast && document.activeElement === document.body)
      document.querySelector("main")?.focus({ preventScroll: true });
  });

  async function send(action: Action, entry: Entry) {
    setSending(action);
    const outcome = await perform(client, action, entry);
    setSending(null);
    if ("askAgain" in outcome) return setAsking({ action: outcome.askAgain });
    if ("problem" in outcome)
      return action.form ? setAsking({ action, problem: outcome.problem }) : setToast({ text: outcome.problem });
    const { message, taskId } = outcome.done;
    drafts.delete(action.id);
    setAsking((open) => (open?.action === action ? null : open));
    setToast({ text: message });
    if (taskId && currentRoute().kind !== "review") location.assign(hrefOf({ kind: "task", id: taskId }));
  }

  function start(action: Action, text?: string): void {
    if (text !== undefined) {
      drafts.set(action.id, { ...newEntry(action), text });
      void send(action, drafts.get(action.id) as Entry);
    } else if (action.form) setAsking({ action });
    else if (sending?.id !== action.id) void send(action, newEntry(action));
  }

  const form = asking?.action.form;
  const overlay = (
    <>
      {asking && form && (
        <Dialog key={form.title} title={form.title} onClose={() => setAsking(null)}>
          <ActionForm
            form={form}
            look={asking.action.look ?? "primary"}
            initial={drafts.get(asking.action.id) ?? newEntry(asking.action)}
            waiting={sending?.id === asking.action.id ? WAITING : ""}
            problem={asking.problem}
            onEdit={(entry) => form.text && drafts.set(asking.action.id, entry)}
            onSend={(entry) => send(asking.action, entry)}
            onCancel={() => setAsking(null)}
          />
        </Dialog>
      )}
      <output class="toast">{sending && !asking ? WAITING : toast && <Prose text={toast.text} />}</output>
    </>
  );
  return { start, overlay };
}
