/** A Lehmer generator, so that a seed gives the same load and the same moments again. */
export function seeded(seed) {
  let state = ((Math.abs(seed) * 2_654_435_761) % 2_147_483_646) + 1;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

const message = (text) => `{"type":"assistant","message":{"content":[{"type":"text","text":"${text}"}]}}`;
const ORPHAN = `node -e 'require("child_process").spawn("sleep", ["600"], { detached: true, stdio: "ignore" }).unref()'`;

/** Each worker notes its own start and exit in $OUT, where the daemon has no say. */
export function randomTask(random, index) {
  const id = `task-${index}`;
  const lines = 1 + Math.floor(random() * 40);
  const code = random() < 0.5 ? 0 : 1 + Math.floor(random() * 100);
  const print = (line) => `n=0; while [ $n -lt ${lines} ]; do n=$((n + 1)); echo ${line}; sleep 0.04; done`;
  const task = (kind, script, exit, more) => {
    const start = 'echo "$UNWEDGE_TASK_ID $UNWEDGE_ATTEMPT" >>$OUT/starts';
    const end = `code=${exit}; echo "$UNWEDGE_RUN_ID $code" >>$OUT/exits; exit $code`;
    return {
      id,
      kind,
      lines,
      request: { id, command: ["sh", "-c", `${start}; ${script}; ${end}`], budgets: { noProgress: "20s" }, ...more },
    };
  };
  const kinds = [
    () => task("plain", print("$n"), code),
    () => task("plain", `seq ${lines}`, code),
    () => task("plain", `${ORPHAN}; seq ${lines}`, code),
    () => task("plain", print("$n"), "$((2 - UNWEDGE_ATTEMPT))", { retries: 1 }),
    () => task("plain", print("$n"), 0, { verify: 'echo "$UNWEDGE_TASK_ID verify" >>$OUT/starts; sleep 0.3' }),
    () => task("agent", `${print(`'${message("'$n'")}'`)}; echo '{"type":"result"}'`, 0, { agent: "claude" }),
    () => task("silent", "trap '' TERM; sleep 600", 0, { budgets: { firstToken: "1s", grace: "500ms" } }),
  ];
  return kinds[Math.floor(random() * kinds.length)]();
}
