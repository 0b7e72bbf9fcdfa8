import { readdirSync, readFileSync } from "node:fs";

/** The licence and notice files of every package that has code in these builds. Takes esbuild's results. */
export function licencesOf(results) {
  const outputs = results.flatMap(({ metafile }) => Object.values(metafile.outputs));
  const files = outputs.flatMap(({ inputs }) => Object.keys(inputs));
  const dirs = new Set(files.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  return [...new Set([...dirs].map(licenceOf))].sort().join(`\n${"-".repeat(80)}\n`);
}

function licenceOf(dir) {
  const read = (name) =>
    readdirSync(dir)
      .filter((file) => name.test(file))
      .map((file) => readFileSync(`${dir}/${file}`, "utf8"))
      .join("\n");
  const { name, version, license, author, repository } = JSON.parse(read(/^package\.json$/));
  const text =
    read(/^(licen[cs]e|notice|copying)/i) ||
    /^#+ licen[cs]e.*/ims.exec(read(/^readme/i))?.[0] ||
    `Copyright ${author?.name ?? author}. The package has no licence file; see ${repository?.url ?? repository}\n`;
  return `${name} ${version} (${license})\n\n${text}`;
}
