import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

interface PanelProps {
  name: string;
  about?: string;
  controls?: ComponentChildren;
  children: ComponentChildren;
}

export function Panel({ name, about, controls, children }: PanelProps) {
  return (
    <section class="panel" aria-label={name}>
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

/** A row of buttons, of which one is pressed. `options` maps each label to its value. */
export function Choice<T>({
  options,
  chosen,
  choose,
}: {
  options: Record<string, T>;
  chosen: T;
  choose(value: T): void;
}) {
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
