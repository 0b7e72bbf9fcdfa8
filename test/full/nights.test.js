// The supervision properties again, over many more nights than `npm test` has time for.

process.env.NIGHTS ??= "40";
await import("../machines/supervision-properties.test.js");
