import { useState } from "preact/hooks";
import { type Entry, edited, type Form } from "../../format/presenter/action.ts";

import { Prose } from "./prose.tsx";

interface Props {
  form: Form;
  look: string;
  initial: Entry;
  /** What to say while the daemon has not answered. */
  waiting: string;
  problem: string | undefined;
  onEdit(entry: Entry): void;
  onSend(entry: Entry): void;
  onCancel(): void;
}

export function ActionForm({ form, look, initial, waiting, problem, onEdit, onSend, onCancel }: Props) {
  const { about, quote, text, choice, extra, confirm } = form;
  const [entry, setEntry] = useState(initial);
  const field = (name: "text" | "choice" | "extra") => ({
    value: entry[name],
    onInput({ currentTarget }: { currentTarget: { value: string } }) {
      const next = edited(form, entry, { [name]: currentTarget.value });
      setEntry(next);
      onEdit(next);
    },
  });
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        if (!waiting) onSend(entry);
      }}
    >
      {about.map((paragraph) => (
        <p key={paragraph} class="prose">
          <Prose text={paragraph} />
        </p>
      ))}
      {quote && <blockquote class="prose bounded">{quote}</blockquote>}
      {text && (
        // biome-ignore lint/a11y/noLabelWithoutControl: either branch is a control
        <label>
          {text.label(entry.choice)}
          {text.lines ? <textarea rows={5} required {...field("text")} /> : <input required {...field("text")} />}
        </label>
      )}
      {choice && (
        <label>
          {choice.label}
          <select {...field("choice")}>
            {choice.options.map(({ value, label }) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
          </select>
        </label>
      )}
      {extra && (
        <label>
          {extra.label}
          <input placeholder={extra.example} {...field("extra")} />
        </label>
      )}
      {problem && !waiting && (
        <p class="notice bad" role="alert">
          <span>
            <Prose text={problem} />
          </span>
        </p>
      )}
      <footer>
        <output class="soft grow">{waiting}</output>
        <button type="button" onClick={onCancel}>
          Cancel
        </button>
        <button type="submit" class={look} aria-disabled={Boolean(waiting)}>
          {confirm}
        </button>
      </footer>
    </form>
  );
}
