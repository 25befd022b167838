#!/usr/bin/env bash
# Times `hound log -- cat` against `hound redact` on the same log: the fixtures' passing logs over and
# over, with one failure in the middle. The `flood` row wraps a log of nothing but failures.
# Usage: benches/wrap.sh target/release/hound [MEGABYTES] [ROUNDS]. Needs GNU time.
set -euo pipefail

hound=$(realpath "${1:?name a release build of hound}")
megabytes=${2:-200}
rounds=${3:-5}
fixtures=$(realpath "$(dirname "$0")/../fixtures")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export HOUND_CAPTURE_DIR=$scratch/captures

# repeated PATTERN MEGABYTES: prints the fixtures of that name until it has printed as much.
repeated() {
    find "$fixtures" -name "$1" -print0 | sort -z | xargs -0 cat >once
    local size written
    size=$(wc -c <once)
    ((size > 0)) || { echo "no fixture is named $1" >&2; exit 1; }
    for ((written = 0; written < $2 * 1000000; written += size)); do cat once; done
}

repeated 'pass*.log' $((megabytes / 2)) >half.log
cat half.log "$fixtures/logs/shell/bats-assertion/fail.log" half.log >big.log
repeated 'fail*.log' "$megabytes" >flood.log

# measure NAME EXPECTED_CODE COMMAND...: appends wall seconds, CPU seconds and peak kilobytes to NAME.
measure() {
    local name=$1 expected=$2 code=0
    shift 2
    # Standard output that went by itself to /dev/null would not be masked.
    /usr/bin/time -q -a -o "$name" -f '%e %U %S %M' "$@" <big.log >/dev/null 2>&1 || code=$?
    ((code == expected)) || { echo "$name: exit code $code" >&2; exit 1; }
    rm -rf captures
}

# In turn, so that a change in the machine's load falls on all of them.
for ((round = 0; round < rounds; round++)); do
    measure redact 0 "$hound" redact
    measure passing 0 "$hound" log -- cat big.log
    measure failing 1 "$hound" log -- sh -c 'cat big.log; exit 1'
    measure flood 1 "$hound" log -- sh -c 'cat flood.log; exit 1'
done

median() { awk "{ print $2 }" "$1" | sort -n | sed -n "$(((rounds + 1) / 2))p"; }

printf '%-8s %7s %7s %7s %8s\n' '' wall cpu ratio 'peak MB'
for name in redact passing failing flood; do
    awk -v name="$name" -v wall="$(median "$name" "\$1")" -v cpu="$(median "$name" "\$2 + \$3")" \
        -v base="$(median redact "\$1")" \
        '$4 > peak { peak = $4 }
         END { printf "%-8s %6.2fs %6.2fs %6.2fx %8.0f\n", name, wall, cpu, wall / base, peak / 1024 }' "$name"
done
