// Writes docs/reference afresh. Run it after changing a command, a setting, a route, a journal row or a failure.

import { writeFileSync } from "node:fs";
import { REFERENCE_DIR, referencePages } from "./reference/pages.mjs";

for (const [file, text] of Object.entries(await referencePages())) writeFileSync(`${REFERENCE_DIR}/${file}`, text);
