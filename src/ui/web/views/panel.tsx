import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Prose } from "./prose.tsx";

interface PanelProps {
  name: string;
  /** More classes. */
  look?: string;
  about?: ComponentChildren;
  controls?: ComponentChildren;
  children: ComponentChildren;
}

export function Panel({ name, look = "", about, controls, children }: PanelProps) {
  return (
    <section class={`panel ${look}`} aria-label={name}>
      <header>
        <h2>{name}</h2>
        <p class="soft grow">{typeof about === "string" ? <Prose text={about} /> : about}</p>
        {controls}
      </header>
      {children}
    </section>
  );
}

const MORE = 50;
/** How far each list has been unfolded, so that it is the same when Back returns to it. */
const unfolded = new Map<string, number>();

/** The first items of a list, and a button for more. */
export function ShortList<T>(props: {
  name: string;
  items: T[];
  first: number;
  /** How many there are in all, if `items` is only the first of them. */
  total?: number;
  children(item: T, index: number): ComponentChildren;
}) {
  const { name, items, first, total = 0, children } = props;
  const [count, setCount] = useState(unfolded.get(name) ?? first);
  unfolded.set(name, count);
  if (items.length === 0) return null;
  return (
    <ol class="items">
      {items.slice(0, count).map(children)}
      {items.length > count && (
        <li>
          <button type="button" class="quiet" onClick={() => setCount(count + MORE)}>
            Show more of the {Math.max(total, items.length)}
          </button>
        </li>
      )}
      {items.length <= count && total > items.length && <li class="item soft">and {total - items.length} more</li>}
    </ol>
  );
}

interface ChoiceProps<T> {
  /** Each label's value. */
  options: Record<string, T>;
  chosen: T;
  choose(value: T): void;
}

/** A row of buttons, of which one is pressed. */
export function Choice<T>({ options, chosen, choose }: ChoiceProps<T>) {
  return (
    <div class="choice">
      {Object.entries(options).map(([label, value]) => (
        <button key={label} type="button" aria-pressed={value === chosen} onClick={() => choose(value)}>
          {label}
        </button>
      ))}
    </div>
  );
}
