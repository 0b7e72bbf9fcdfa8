// The answers that a person can give to a live agent's request.

import type { Run, RunRequest } from "../../../contract/run.ts";
import { withControlsShown } from "../live.ts";
import type { Action } from "./action.ts";

export function requestActions(run: Run, { id, kind, text }: RunRequest): Action[] {
  const send = (label: string, key: string, answer?: string): Action => ({
    ...{ id: `${label} ${run.id} ${id}`, label, key },
    async run(api, entry, { signal }) {
      await api.answer(run.id, id, { answer: answer ?? entry.text, signal });
      return { message: "Answered." };
    },
  });
  const quote = withControlsShown(text);
  const deny = send("Deny", "N", "deny");
  if (kind === "question") {
    const form = { title: "Answer", about: [], quote, confirm: "Send", text: { label: () => "Answer", lines: true } };
    return [{ ...send("Answer", "A"), look: "primary", form }, deny];
  }
  // It asks first, with the whole call, since another request may have taken this one's place on the screen.
  const form = { title: "Allow this?", about: [], quote, confirm: "Allow it" };
  return [{ ...send("Allow", "A", "allow"), look: "primary", form }, deny];
}
