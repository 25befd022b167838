#!/usr/bin/env bash
# Checks the inputs before anything slow is done, and names the cache entries.
# shellcheck source-path=SCRIPTDIR
source "$GITHUB_ACTION_PATH/action/common.sh"
source "$GITHUB_ACTION_PATH/action/inputs.sh"
source "$GITHUB_ACTION_PATH/action/package.sh"

# A key cannot hold commas, and one branch's name may start with another's.
digest() { printf '%s\n' "$@" | sha256 | cut -c 1-16; }

# An Enterprise Server takes an action from github.com when it has no such owner itself. Only then may the release come
# from there: otherwise a stranger could register the owner's name.
home_server() {
  local status=200
  if [[ ${GITHUB_API_URL:-} == */api/v3 ]]; then
    status=$(curl --disable --silent --output /dev/null --write-out '%{http_code}' --max-time 20 --globoff \
      --header @- --url "$GITHUB_API_URL/users/${ACTION_REPOSITORY%%/*}" <<<"Authorization: Bearer $HOUND_GITHUB_TOKEN") || true
  fi
  if [ "$status" = 404 ]; then echo https://github.com; else echo "$GITHUB_SERVER_URL"; fi
}

plan_binary() {
  local fingerprint
  fingerprint=$(source_fingerprint) || die "The action's source files cannot be read."
  output fingerprint "$fingerprint"
  output releases "$(home_server)/$ACTION_REPOSITORY/releases/download"
  output binary-folder "$(scratch bin)"
  # A binary that was built here needs this system's C library, or a newer one.
  output binary-key "hound-binary-1-$RUNNER_OS-$RUNNER_ARCH-$(digest "$fingerprint" "$(getconf GNU_LIBC_VERSION 2>/dev/null)")"
  mkdir -p "$(scratch bin)"
}

# Each job and each leg of a matrix has entries of its own, since of two that run at once only one would be restored.
plan_history() {
  local names job earlier own base
  names=("$GITHUB_WORKFLOW" "$TRIGGERING_WORKFLOW" "$GITHUB_JOB")
  job=hound-history-2-$(digest "${names[@]}" "$RUNNER_OS" "$RUNNER_ARCH" "$INPUT_MATRIX" "$INPUT_HISTORY_KEY")
  # Version 0.1.0 saved under this name. It is restored until there is an entry under the one above.
  earlier=hound-history-1-$(digest "${names[@]}" "${INPUT_HISTORY_KEY:-$INPUT_MATRIX}")
  base=${BASE_BRANCH:-$BRANCH}
  own=$(digest "$BRANCH")- base=$(digest "${base#refs/heads/}")-
  output history-folder "$(scratch history)"
  output history-key "$job-$own$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT-$RANDOM$RANDOM"
  output base-prefix "$job-$base"
  output earlier-base-prefix "$earlier-$base"
  if [ "$own" != "$base" ]; then
    output branch-prefix "$job-$own"
    output earlier-branch-prefix "$earlier-$own"
  fi
  mkdir -p "$(scratch history)"
}

read_inputs
# An earlier step of this job may have used the action.
rm -rf "$(scratch bin)" "$(scratch history)" "$(scratch history-of-branch)"
if [ -z "$INPUT_BINARY" ]; then plan_binary; fi
if [ -z "$INPUT_STATE" ]; then plan_history; fi
