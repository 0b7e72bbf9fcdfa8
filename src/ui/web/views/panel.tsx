import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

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
        <p class="soft grow">{about}</p>
        {controls}
      </header>
      {children}
    </section>
  );
}

const MORE = 50;

/** The first items of a list, and a button for more. */
export function ShortList<T>(props: {
  items: T[];
  first: number;
  children(item: T, index: number): ComponentChildren;
}) {
  const { items, first, children } = props;
  const [count, setCount] = useState(first);
  if (items.length === 0) return null;
  return (
    <ol class="items">
      {items.slice(0, count).map(children)}
      {items.length > count && (
        <li>
          <button type="button" class="quiet" onClick={() => setCount(count + MORE)}>
            Show {Math.min(MORE, items.length - count)} more
          </button>
        </li>
      )}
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
