// Turns a task's title into a subject in the style that a project's log shows.

import { type Checkout, git } from "./git.ts";

const COMMITS_READ = 30;
/** With fewer commits than this, a log shows no habit. */
const FEWEST_FOR_A_HABIT = 5;
const LONGEST_SUBJECT = 72;

const CONVENTIONAL = /^(feat|fix|chore|docs|tests?|refactor|perf|style|build|ci|revert)(?:\(([^)]+)\))?!?: /;
/** `parser: `, `net/http: ` or `[parser] `. */
const AREA = /^(?:[a-z][\w./-]*: |\[[a-z][\w./-]*\] )/i;

/** The first row that matches a title gives its type. Any other title is a feature. */
const TYPES: [type: string, title: RegExp][] = [
  ["fix", /^(fix|mend|repair|correct|resolve|prevent|handle|stop)\b/i],
  ["docs", /^(document|describe|explain)\b|^(add|write|update|improve) (\S+ ){0,2}(readme|docs|documentation)\b/i],
  ["test", /^(test|cover)\b|^(add|write|update|improve) (\S+ ){0,2}tests?\b/i],
  ["refactor", /^(refactor|rename|move|extract|simplify|split|tidy|clean)\b/i],
  ["perf", /^(speed up|optimi[sz]e)\b/i],
  ["chore", /^(bump|upgrade|remove|delete|drop|unfinished)\b/i],
];

export interface PastCommit {
  subject: string;
  paths: string[];
}

/** The latest commits, newest first. */
export async function recentCommits(repo: Checkout, commit: string): Promise<PastCommit[]> {
  const flags = ["--no-show-signature", "--no-merges", "--no-renames", "--name-only", "--format=%x00%s"];
  // The first commit lists every file that there is.
  const log = await git(repo, ["-c", "log.showRoot=false", "log", ...flags, `-${COMMITS_READ}`, commit, "--"]);
  return log
    .split("\0")
    .slice(1)
    .map((entry) => {
      const [subject = "", ...paths] = entry.split("\n");
      return { subject, paths: paths.filter(Boolean) };
    });
}

/** `paths` are the files that the work changes. The earlier commits to them say which scope or area they belong to. */
export function subjectLike(log: PastCommit[], title: string, paths: string[]): string {
  const shareOf = (pattern: RegExp) => log.filter(({ subject }) => pattern.test(subject)).length / log.length;
  if (shareOf(CONVENTIONAL) >= 0.5) return conventionalSubject(log, title, paths);
  if (log.length < FEWEST_FOR_A_HABIT || AREA.test(title)) return title;
  const withArea = log.filter(({ subject }) => AREA.test(subject));
  const area = shareOf(AREA) >= 0.8 ? AREA.exec(nearest(withArea, paths)?.subject ?? "")?.[0] : undefined;
  const descriptions = log.map(({ subject }) => subject.replace(AREA, ""));
  return (area ?? "") + (mostly(descriptions, /^\p{Ll}/u) ? lowerFirst(title) : title);
}

/** A subject by the rules of Conventional Commits. It has a scope only if the log always has one. */
export function conventionalSubject(log: PastCommit[], title: string, paths: string[]): string {
  if (CONVENTIONAL.test(title)) return shortened(title);
  const past = log.filter(({ subject }) => CONVENTIONAL.test(subject));
  const subjects = past.map(({ subject }) => subject);
  const scope = mostly(subjects, /^\w+\(/) && CONVENTIONAL.exec(nearest(past, paths)?.subject ?? "")?.[2];
  const type = TYPES.find(([, pattern]) => pattern.test(title))?.[0] ?? "feat";
  const description = mostly(subjects, /^[^:]+: \p{Lu}/u) ? title : lowerFirst(title);
  return shortened(`${type}${scope ? `(${scope})` : ""}: ${description}`);
}

function mostly(texts: string[], pattern: RegExp): boolean {
  return texts.length >= FEWEST_FOR_A_HABIT && texts.filter((text) => pattern.test(text)).length >= 0.9 * texts.length;
}

/** The latest of the commits whose files share the longest start with `paths`. */
function nearest(log: PastCommit[], paths: string[]): PastCommit | undefined {
  const starts = new Set(paths.flatMap(startsOf));
  const closeness = ({ paths }: PastCommit) =>
    paths.reduce((most, path) => Math.max(most, startsOf(path).filter((start) => starts.has(start)).length), 0);
  return log.map((commit) => ({ commit, score: closeness(commit) })).sort((a, b) => b.score - a.score)[0]?.commit;
}

/** @example startsOf("a/b/c") // ["a", "a/b", "a/b/c"] */
function startsOf(path: string): string[] {
  return path.split("/").map((_, at, names) => names.slice(0, at + 1).join("/"));
}

/** A name such as `README` or `GitHub` keeps its capitals. */
function lowerFirst(text: string): string {
  return text.replace(/^\p{Lu}(?=\p{Ll}*(\P{L}|$))/u, (letter) => letter.toLowerCase());
}

function shortened(subject: string): string {
  const cut =
    subject.length > LONGEST_SUBJECT ? subject.slice(0, LONGEST_SUBJECT + 1).replace(/(?<!:) \S*$/, "") : subject;
  return cut.replace(/[.,;:\s]+$/, "");
}
