// The thread that parses one Markdown text, and ends.

import { parentPort, workerData } from "node:worker_threads";
import { parseMarkdown } from "./markdown.ts";

parentPort?.postMessage(parseMarkdown(workerData));
