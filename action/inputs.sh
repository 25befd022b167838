# shellcheck shell=bash
# Turns the action's inputs into `arguments` for `hound ci`, or ends the step with what is wrong with them.

MAX_LINKS=40

# Follows links and `..` in an absolute path whose end need not exist. macOS has no `realpath -m`.
resolve() {
  local rest=$1/ resolved='' links=0 part target
  while [ -n "$rest" ]; do
    part=${rest%%/*} rest=${rest#*/}
    if [ -z "$part" ] || [ "$part" = . ]; then
      continue
    elif [ "$part" = .. ]; then
      resolved=${resolved%/*}
    elif [ -L "$resolved/$part" ]; then
      links=$((links + 1))
      [ "$links" -le "$MAX_LINKS" ] || return
      target=$(readlink "$resolved/$part") || return
      case $target in /*) resolved='' ;; esac
      rest=$target/$rest
    else
      resolved=$resolved/$part
    fi
  done
  printf '%s/' "$resolved"
}

# Sets `path` to where the input $1, whose value is $2, leads from the workspace.
locate() {
  local workspace
  workspace=$(pwd -P)/ path=$2
  if [ "$RUNNER_OS" = Windows ]; then path=$(cygpath -u -- "$path"); fi
  case $path in /*) ;; *) path=$workspace$path ;; esac
  path=$(resolve "$path") || die "The input $1 has a loop of links: $2"
  case $path in
    *[[:cntrl:]]*) die "The input $1 has a control character: $2" ;;
    "$workspace") path=. ;;
    "$workspace"*) path=${path#"$workspace"} path=${path%/} ;;
    *) die "The input $1 leads out of the workspace: $2" ;;
  esac
  # Otherwise it would be an option, or standard input.
  case $path in -*) path=./$path ;; esac
}

add_path() {
  [ -n "$3" ] || return 0
  locate "$1" "$3"
  arguments+=("$2" "$path")
}

add_switch() {
  case $2 in
    true | True | TRUE) arguments+=("--$1") ;;
    false | False | FALSE) ;;
    *) die "The input $1 must be true or false, not: $2" ;;
  esac
}

# Adds the flag $1 for each word of $2.
add_conclusions() {
  local word words
  read -r -d '' -a words <<<"${2//[,$'\r']/ }" || true
  for word in ${words[@]+"${words[@]}"}; do
    case $word in
      success | failure | cancelled | skipped) arguments+=("--$1" "$word") ;;
      *) die "The input $1 must be success, failure, cancelled or skipped, not: $word" ;;
    esac
  done
}

add_logs() {
  local line named=false
  while IFS=$' \t\r' read -r line; do
    line=${line%$'\r'}
    [ -n "$line" ] || continue
    locate log "$line"
    case $path in *[*?]*) [ -e "$path" ] || die "The input log takes no patterns; name the folder instead of: $line" ;; esac
    arguments+=("$path")
    named=true
  done <<<"$INPUT_LOG"
  $named || [ -z "$INPUT_LOG" ] || die "The input log is blank. Name a path, or leave it out to fetch the failed jobs' logs."
}

# Sets `hound` to the binary that the steps will run.
choose_binary() {
  case $INPUT_BINARY in
    '') hound=$(installed_binary) && return ;;
    */* | *\\*) locate binary "$INPUT_BINARY" && hound=./$path ;;
    *) hound=$(type -P -- "$INPUT_BINARY") || die "The input binary is not on the PATH: $INPUT_BINARY" ;;
  esac
  [[ -f $hound && -x $hound ]] || die "The input binary is not an executable file: $INPUT_BINARY"
}

read_inputs() {
  cd "$GITHUB_WORKSPACE" || exit
  arguments=(ci)
  add_path repo --repo-dir "$INPUT_REPO"
  add_path out --output-dir "${INPUT_OUT:-hound-output}"
  add_path policy --policy "$INPUT_POLICY"
  add_path config --config "$INPUT_CONFIG"
  add_switch offline "${INPUT_OFFLINE:-true}"
  add_switch comment "${INPUT_COMMENT:-false}"
  add_switch fail "${INPUT_FAIL:-false}"
  case $INPUT_SOURCE_CLASS in
    '') ;;
    local_artifact | trusted_branch | fork_pr) arguments+=(--source-class "$INPUT_SOURCE_CLASS") ;;
    *) die "The input source-class must be local_artifact, trusted_branch or fork_pr, not: $INPUT_SOURCE_CLASS" ;;
  esac
  # A URL may hold a password, so none is quoted.
  case $INPUT_STATE in
    postgres://* | postgresql://*) arguments+=(--state "$INPUT_STATE") ;;
    *://*) die 'The input state is a URL, but not a postgres:// one.' ;;
    *) add_path state --state "$INPUT_STATE" ;;
  esac
  add_conclusions job-status "$INPUT_JOB_STATUS"
  add_conclusions outcome "$INPUT_OUTCOME"
  [ -n "$INPUT_LOG$INPUT_RUN" ] || [ -z "$INPUT_OUTCOME" ] || die 'The input outcome needs the input log.'
  add_logs
  choose_binary
}
