/**
 * The id with the lowest number that none of these children has. XState remembers every type of event for good, and a child's id
 * is part of the type of its `error` event, so ids must recur.
 */
export function freeChildId(prefix: string, children: { id: string }[]): string {
  const taken = new Set(children.map(({ id }) => id));
  let number = 0;
  while (taken.has(`${prefix}.${number}`)) number++;
  return `${prefix}.${number}`;
}
