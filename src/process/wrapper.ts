// The shell scripts that a worker runs under.

/** The guard starts as soon as its `sleep` is killed, which is how it learns of a shorter `wall`. */
export const WAKES_EARLY = '[ ! -e "$1/wall" ] || kill -9 $!';

/**
 * On Linux, `>/dev/stderr` opens what is behind the descriptor again, which empties a file. So there the command writes
 * to two FIFOs, and a copier appends each to its file. A copier outlasts a `kill 0`, and ends with its last writer. While
 * its file cannot be written it goes on reading, so that the command neither blocks nor dies of SIGPIPE.
 */
const START_COPIERS = `
copy() {
  trap '' HUP INT QUIT TERM; umask 77; PATH="/bin:/usr/bin:$PATH"
  exec <"$1/$2.fifo" >>"$1/$2"; rm "$1/$2.fifo"
  until cat; do true >"$1/dropped"; sleep 0.1 || break; done
}
if (umask 77; PATH="/bin:/usr/bin:$PATH"; : >"$1/copiers" && exec mkfifo "$1/stdout.fifo" "$1/stderr.fifo"); then
  copy "$1" stdout & printf '%s ' $! >>"$1/copiers"
  copy "$1" stderr & echo $! >>"$1/copiers"
fi`;

const OPEN_OUTPUT = `if [ -p "$1/stderr.fifo" ]; then exec >"$1/stdout.fifo" 2>"$1/stderr.fifo"; else exec >>"$1/stdout" 2>>"$1/stderr"; fi`;

/**
 * The command's parent. It needs no daemon, and costs a sixtieth of what a Node process would.
 * Arguments: the run's folder, seconds until the guard is needed, node, the guard's script, the state folder, the
 * guard's orders, then the command. Its main shell sets no variable, since the command would inherit the change.
 *
 * The command runs in the foreground because a shell makes its background jobs ignore SIGINT. A signal that reaches a
 * shell just after its fork is lost if the parent traps it, hence the late `trap` and the `kill -9`.
 *
 * The exit is recorded before the copiers are waited for, since a child of the command can keep them open. The daemon
 * then ends such children, and reads the rest of the output once the copiers have gone.
 */
const wrapper = (runCommand: string, afterExit = "") => `
(umask 77; set -C; echo $$ >"$1/claim" && : >>"$1/stdin" >"$1/stdout" 2>"$1/stderr" 3>"$1/pids") || exit 0${process.platform === "linux" ? START_COPIERS : ""}
(trap 'kill -9 $!; wait; exit' TERM; PATH="/bin:/usr/bin:$PATH"; sleep "$2" & ${WAKES_EARLY}; wait $!; NODE_OPTIONS= exec "$3" "$4" "$5" "$6") &
trap : HUP INT TERM
${runCommand}
set -- "$1" $? "$3" "$4" "$5" "$6"
umask 77
echo $2 >"$1/exit"${afterExit}
kill $!
wait $!
kill -0 $PPID || NODE_OPTIONS= exec "$3" "$4" "$5" "$6"
[ ! -s "$1/exit" ] || wait
exit $2`;

/** With `givesStdin`, the command reads the wrapper's own stdin, and not the run's file. */
export function oneShotWrapper({ givesStdin = false, mergesOutput = false } = {}): string {
  const redirects = `${givesStdin ? "" : ' <"$1/stdin"'}${mergesOutput ? " 2>&1" : ""}`;
  return wrapper(
    `/bin/sh -c '${OPEN_OUTPUT}; echo $PPID $0 $$ >>"$1/pids" && exec${redirects} && shift 6 && exec "$@"' $! "$@"`,
  );
}

/**
 * Prints its own pid, and then copies the `stdin` file as it grows. It sleeps on the bell, which is descriptor 3: an
 * empty line there means "read on", and `eof` means "read on, then close".
 */
const FEEDER = `echo $$; word=; while cat && [ "$word" != eof ] && read -r word <&3; do :; done`;

/**
 * In a live session the command reads a pipe from the feeder. The feeder is left in the background, so that the
 * wrapper waits for the command alone.
 */
export const LIVE_WRAPPER = wrapper(
  `(umask 77; PATH="/bin:/usr/bin:$PATH"; mkfifo "$1/bell" && exec 3<>"$1/bell" && { /bin/sh -c '${FEEDER}' unwedge-feeder <"$1/stdin" & }) |
/bin/sh -c '${OPEN_OUTPUT}; set -- "$(read -r pid && echo $pid)" "$@"; [ "$1" ] && echo $PPID $0 $$ $1 >>"$2/pids" && shift 7 && exec "$@"' $! "$@"`,
  `\n[ ! -p "$1/bell" ] || echo eof 1<>"$1/bell"`,
);
