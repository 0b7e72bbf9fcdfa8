// Draws docs/charts afresh. Run it after changing a machine.

import { writeFileSync } from "node:fs";
import { CHARTS_DIR, drawCharts } from "./drawing/index.mjs";

for (const { file, svg } of await drawCharts({ reuse: false })) writeFileSync(`${CHARTS_DIR}/${file}`, svg);
