#!/usr/bin/env bash
# Stands in for the Actions cache, in the folder FAKE_CACHE. As there, an entry never changes, belongs to the path and
# the ref that it was saved from, and is looked for on the run's own ref before the base branch.
set -euo pipefail

# act, unlike GitHub, has another temporary folder in each run.
entries() { echo "$FAKE_CACHE/$(cksum <<<"$1 ${FOLDER#"$RUNNER_TEMP"}" | cut -d ' ' -f 1)"; }

if [ "$1" = save ]; then
  mkdir -p "$(entries "$GITHUB_REF")"
  [ -e "$(entries "$GITHUB_REF")/$KEY" ] || tar -cf "$(entries "$GITHUB_REF")/$KEY" -C "$FOLDER" .
  exit
fi
for ref in "$GITHUB_REF" refs/heads/main; do
  [ -d "$(entries "$ref")" ] || continue
  for prefix in ${PREFIXES:-$KEY}; do
    newest=$(find "$(entries "$ref")" -name "$prefix*" -printf '%T@ %p\n' | sort -n | tail -1 | cut -d ' ' -f 2-)
    if [ -n "$newest" ]; then
      mkdir -p "$FOLDER"
      exec tar -xf "$newest" -C "$FOLDER"
    fi
  done
done
