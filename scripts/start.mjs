// `npm start` runs the demo, and `npm start -- ARGS` any command, from the directory in which it was typed.

process.chdir(process.env.INIT_CWD ?? ".");
if (process.argv.length === 2) process.argv.push("demo");
await import("../dist/unwedge.js");
