import { type AnyEventObject, type EventObject, fromCallback, fromPromise } from "xstate";

// The machines name their effects with these, and whoever runs a machine provides the real ones.

export function promised<Input, Output = void>() {
  return fromPromise<Output, Input>(() => new Promise(() => {}));
}

export function ongoing<Input, Receives extends EventObject = AnyEventObject>() {
  return fromCallback<Receives, Input>(() => {});
}
