import type { InputOf, PathArgumentsOf, ReplyOf, RouteName, Routes } from "../../../contract/routes-types.ts";

/** The client's methods that answer with JSON. The presenter is handed a client, since its layer cannot import one. */
export type Api = {
  [Name in RouteName as Routes[Name] extends { produces: string } ? never : Exclude<Name, "events">]: (
    ...args: [...PathArgumentsOf<Name>, input: InputOf<Name> & { signal?: AbortSignal }]
  ) => Promise<ReplyOf<Name>>;
};
