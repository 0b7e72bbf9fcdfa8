// A network namespace that has loopback alone.

/** Arguments of `unshare`. A user keeps their own id, and holds capabilities only to bring loopback up. */
export const ISOLATED = [
  ...(process.getuid() === 0 ? [] : ["--map-current-user", "--keep-caps"]),
  ...["--net", "sh", "-c"],
  '(PATH=$PATH:/usr/sbin:/sbin; ip link set lo up) && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"',
  "sh",
];
