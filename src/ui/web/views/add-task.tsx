/** @jsxImportSource preact */
import { useState } from "preact/hooks";
import { messageOf } from "../../../contract/refusal.ts";
import type * as run from "../../../contract/run.ts";
import { useLive } from "../live.ts";
import { hrefOf } from "../route.ts";

// Only the type is imported: the value would bring zod into the page, and zod's `eval` breaks the page's security policy.
const PLAIN: typeof run.PLAIN = "command";

export function AddTask({ close }: { close(): void }) {
  const { client, hosts } = useLive();
  const agents = [...new Set(hosts.flatMap((host) => host.agents))].filter((name) => name !== PLAIN);
  const [agent, setAgent] = useState(agents[0] ?? PLAIN);
  const [problem, setProblem] = useState("");
  const [sending, setSending] = useState(false);

  async function submit(form: FormData) {
    const [text, verify] = [String(form.get("work")), String(form.get("verify")).trim() || undefined];
    const work = agent === PLAIN ? { command: ["sh", "-c", text] } : { agent, prompt: text };
    setSending(true);
    try {
      const { id } = await client.submit({ ...work, verify });
      close();
      location.assign(hrefOf({ kind: "task", id }));
    } catch (error) {
      setProblem(messageOf(error));
      setSending(false);
    }
  }

  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        void submit(new FormData(event.currentTarget));
      }}
    >
      <label>
        {agent === PLAIN ? "Shell command" : "Prompt"}
        <textarea name="work" rows={5} required />
      </label>
      <label>
        Run with
        <select value={agent} onChange={(event) => setAgent(event.currentTarget.value)}>
          {[...agents, PLAIN].map((name) => (
            <option key={name} value={name}>
              {name === PLAIN ? "the shell" : name}
            </option>
          ))}
        </select>
      </label>
      <label>
        Verify with (optional)
        <input name="verify" placeholder="npm test" />
      </label>
      {problem && (
        <p class="notice bad" role="alert">
          {problem}
        </p>
      )}
      <footer>
        <button type="button" onClick={close}>
          Cancel
        </button>
        <button type="submit" class="primary" disabled={sending}>
          Queue it
        </button>
      </footer>
    </form>
  );
}
