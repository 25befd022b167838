# shellcheck shell=bash
# Names a release and its files, for the action that fetches them and for .ci/package, which makes them.

package_root=$(cd "$(dirname "${BASH_SOURCE[0]//\\//}")/.." && pwd)

package_field() { awk -F '"' -v key="$1 = " '$1 == key { print $2; exit }' "$package_root/Cargo.toml"; }

# Takes the values of RUNNER_OS and RUNNER_ARCH.
archive_name() {
  printf 'hound-%s-%s-%s' "$(package_field version)" "$1" "$2" | tr '[:upper:]' '[:lower:]'
}

# What the package publishes is what it is built from.
source_files() {
  echo Cargo.toml
  echo Cargo.lock
  find crates integrations/skills rules schema src -type f
}

# The version alone cannot tell a release from the commits after it.
source_fingerprint() (
  cd "$package_root" || exit
  files=$(source_files | LC_ALL=C sort -u) || exit
  { echo "$files" && echo "$files" | tr '\n' '\0' | xargs -0 cat; } | sha256
)
