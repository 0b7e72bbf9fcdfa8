#!/usr/bin/env bash
# A careful hand-written loop: a worktree for each item, a time limit, retries, a check, and one merge at a time.
# Usage: loop.sh SLOTS SECONDS, in a repository with PLAN.md and check.sh.

slots=$1 limit=$2 repo=$PWD scratch=$(mktemp -d)

is_ticked() { grep -q "^- \[x\] $1" "$repo/PLAN.md"; }

# Takes in main, checks again if that brought anything, and moves main. A conflict is left for the agent's next try.
land() (
  flock 9
  git merge-base --is-ancestor main HEAD || { git merge -q --no-edit main && sh check.sh; } || exit
  sed -i "s/^- \[ \] $1/- [x] $1/" PLAN.md && git commit -qam "Tick $1" && git -C "$repo" merge -q --ff-only "$1"
) 9>"$scratch/lock"

work_on() {
  local id=${1%% *} failures=0
  flock "$scratch/lock" git worktree add -q -b "$id" "$scratch/$id" main && cd "$scratch/$id" || return
  [ ! -e setup.sh ] || sh setup.sh
  while ((failures < 3)); do
    timeout -k 1 "$limit" claude -p "$1" --dangerously-skip-permissions </dev/null >"$scratch/$id.log" 2>&1
    # Trouble at the provider is waited out, and is not the item's failure.
    if grep -qE '429|529' "$scratch/$id.log"; then sleep 1; continue; fi
    git add -A && git commit -qm "$1" && sh check.sh && land "$id" && return
    failures=$((failures + 1))
  done
}

while read -r line; do
  case $line in
    "## "*) wait ;;
    "- [ ] "*)
      needs=$(sed -n 's/.*depends on \(T[0-9]*\).*/\1/p' <<<"$line")
      while [ -n "$needs" ] && ! is_ticked "$needs" && [ -n "$(jobs -r)" ]; do wait -n; done
      while (($(jobs -r | wc -l) >= slots)); do wait -n; done
      work_on "${line#- \[ \] }" &
      ;;
  esac
done < <(git show main:PLAN.md)
wait
