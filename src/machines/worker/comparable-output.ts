// Two runs of one failing command seldom print the same bytes. This takes out what differs without meaning anything.

/** Of a longer failure, only so much of each end is compared. */
const END_LENGTH = 16_384;

/** A pipe into `tail` hides a test run's exit code, so a test runner's own words for failure count too. */
const REPORTS_FAILURE =
  /\b[1-9]\d{0,5} (failed|failing|failures?)\b|^ {0,8}(FAIL(ED)?|not ok|Exit [Cc]ode:? [1-9]\d*)\b/m;

// Other numbers stay, since a count of failures or a line number that changes is progress.
const INCIDENTAL = new RegExp(
  [
    // Dates, times of day, epoch times and durations.
    /\b\d{4}-\d\d-\d\d([T ]\d\d[:_]\d\d[:_]\d\d([._,]\d{1,9})?Z?)?/,
    /(?<![\w:])\d\d?:\d\d(:\d\d([.,]\d{1,9})?|\.\d{1,9})/,
    /\b1\d{9}(\d{3})?(\.\d{1,9})?\b/,
    /\b(\d{1,9}(\.\d{1,15})? ?([nµum]?s|(milli)?sec(ond)?s?|m|min(ute)?s?|h)(?![a-z]) ?){1,3}/,
    /\b(duration|elapsed|took|time)\w{0,8}\W{1,3}\d{1,9}(\.\d{1,15})?(?![\d.:-]| ?[a-zµ]{1,12}\b)/,
    // UUIDs, hashes, request ids, process ids and seeds.
    /\b[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}\b/,
    /\b(?=\d{0,63}[a-f])(?=[a-f]{0,63}\d)[\da-f]{6,64}\b/,
    /\b(req|request|trace|run|job|msg|call)[_-](?=[a-z]{0,40}\d)[a-z\d]{6,64}\b/,
    /\b(request|trace|correlation)[ _-]?id\W{1,4}[\w-]{1,64}/,
    /\b(pid|process|thread|goroutine|seed|port)\W{1,3}\d{1,20}|\b(node|bash|sh)\W\d{3,9}|==\d{1,9}==/,
    // Addresses in memory, on the network and among temporary files.
    /\b0x[\da-f]{4,16}\b/,
    /(\b\d{1,3}(\.\d{1,3}){3}|\blocalhost|::1\]?)(:\d{1,5})?/,
    /\/(tmp|var\/folders\/[\w/]{1,60}\/T)\/(pytest-of-\w{1,32}\/)?[\w.-]{1,80}/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gi",
);

/** A call's output, for comparing with others. In a failure's, times, ids and addresses are masked. */
export function comparableOutput(output: string, failed: boolean): string {
  const ends = output.length > 2 * END_LENGTH ? output.slice(0, END_LENGTH) + output.slice(-END_LENGTH) : output;
  if (!failed && !REPORTS_FAILURE.test(ends)) return output;
  // Rules and padding grow and shrink with the numbers beside them.
  return ends.replace(INCIDENTAL, "#").replace(/([ =#-])\1+/g, "$1");
}
