#!/usr/bin/env bash
# Runs the user's script if there is one, then `hound ci`, and says whether the cached history needs saving.
# shellcheck source-path=SCRIPTDIR
source "$GITHUB_ACTION_PATH/action/common.sh"
source "$GITHUB_ACTION_PATH/action/inputs.sh"

read_inputs
export HOUND_MATRIX=$INPUT_MATRIX
if [ -n "$INPUT_HISTORY_KEY" ]; then export HOUND_LEG=$INPUT_HISTORY_KEY; fi

# The script does not get Hound's token.
run_script() {
  local log outcome=success
  log=$(mktemp -d "$(scratch run).XXXXXX")/run.log
  env -u HOUND_GITHUB_TOKEN "$hound" log --output "$log" -- bash --noprofile --norc -eo pipefail -c "$INPUT_RUN" || outcome=failure
  arguments+=("$log" --outcome "$outcome" --prove --prove-budget "${INPUT_PROVE_BUDGET:-10m}")
  if [ -n "$INPUT_INSTALL" ]; then arguments+=("--install=$INPUT_INSTALL"); fi
  case $INPUT_FAIL in
    true | True | TRUE) ;;
    *) if [ -z "$INPUT_POLICY" ]; then arguments+=(--fail); fi ;;
  esac
}

if [ -n "$INPUT_RUN" ]; then mkdir -p "$(scratch '')" && run_script; fi
if [ -n "$INPUT_STATE" ]; then exec "$hound" "${arguments[@]}"; fi

store=$(scratch history/hound.sqlite3)
branch_store=$(scratch history-of-branch/hound.sqlite3)

# An entry that this binary cannot read would otherwise fail every later run, too.
if [ -f "$store" ] && ! "$hound" incidents list --limit 1 --state "$store" >/dev/null; then
  annotate warning 'The cached history cannot be read, so a new one is started.'
  rm -f "$store" "$store-wal" "$store-shm"
fi
if [ -f "$branch_store" ] && ! "$hound" state import --state "$store" "$branch_store" >/dev/null; then
  annotate warning "This branch's earlier runs could not be added to the history."
fi

contents() { { cat "$store" "$store-wal" 2>/dev/null || true; } | sha256; }

before=$(contents) status=0
"$hound" "${arguments[@]}" --state "$store" --backfill || status=$?
# Hound records nothing from a fork, so a fork's run saves nothing.
if [ "$(contents)" != "$before" ]; then output history-changed true; fi
exit "$status"
