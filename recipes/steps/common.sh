# shellcheck shell=bash disable=SC2154  # The script that sources this sets the options.
# What all recipes and steps share. Works in bash 3.2.
set -euo pipefail

log() { printf '%s %s\n' "$(date '+%H:%M:%S')" "$*" >&2; }

# Prints the script's opening comment, and its options with their defaults.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$script"
  echo $'\nOptions:'
  sed -n '/^# Options$/,/^parse_options/s/^\([a-z_]*\)=\([^#]*\)#/  --\1 \2/p' "$script" |
    sed -e ':a' -e 's/^\(  --[a-z-]*\)_/\1-/' -e 'ta'
}

usage_error() {
  echo "${script##*/}: $*; see --help" >&2
  exit 2
}

# parse_options COUNT "$@": reads `--name value` or `--name=value` into the variables that are set
# under "# Options", adding to those that are arrays, and the COUNT other words into $arguments.
parse_options() {
  local count=$1 name value
  shift
  script=$(cd "$(dirname "$0")" && pwd)/${0##*/}
  arguments=()
  while (($#)); do
    case $1 in
      -h | --help) usage && exit 0 ;;
      --*=*) name=${1%%=*} value=${1#*=} && shift ;;
      --*) name=$1 && shift && if (($#)) && [[ $1 != --* ]]; then value=$1 && shift; else value=true; fi ;;
      *) arguments+=("$1") && shift && continue ;;
    esac
    name=${name#--} && name=${name//-/_}
    if [[ ! $name =~ ^[a-z_0-9]+$ ]] || ! grep -q "^$name=.*#" "$script"; then
      usage_error "there is no option --${name//_/-}"
    fi
    case $name in
      nj) [[ $value =~ ^[1-9][0-9]*$ ]] || usage_error "--nj takes a number from 1" ;;
      *stage) [[ $value =~ ^[0-9]+$ ]] || usage_error "--${name//_/-} takes a number" ;;
    esac
    if grep -q "^$name=()" "$script"; then
      eval "$name+=(\"\$value\")"
    else
      eval "$name=\$value"
    fi
  done
  ((${#arguments[@]} == count)) || usage_error "expected $count arguments, not ${#arguments[@]}"
}

# A recipe runs in its own folder, so paths that the user typed are made absolute first.
absolute() {
  case $1 in
    "" | /*) printf %s "$1" ;;
    .) printf %s "$PWD" ;;
    *) printf %s "$PWD/${1#./}" ;;
  esac
}

# Refuses a second run in the same folder, for as long as this script or one of its jobs lives.
lock_folder() {
  mkdir -p "$1"
  exec 9>>"$1/.lock"
  lrtools lock 9 "$1"
}

# stage N TITLE: true if stage N's commands are to run. Before --stage they only check their work.
stage() {
  export LRTOOLS_SKIPPED_STAGE=
  if (($1 > stop_stage)) || { (($1 < stage)) && [[ $unchecked == true ]]; }; then return 1; fi
  if (($1 < stage)); then LRTOOLS_SKIPPED_STAGE=$1; else log "Stage $1: $2"; fi
}

# here DIR NAME COMMAND...: a light lrtools command, unless it is up to date.
here() { lrtools step "$1/log/$2.log" "${@:3}"; }

# job DIR NAME COMMAND...: a heavy one, through $cmd.
job() { lrtools step --quiet --cmd "$cmd" --mem "$mem" "$1/log/$2.log" "${@:3}"; }

# job_array DIR NAME COMMAND...: $nj heavy ones, each with its number in place of JOB.
job_array() { lrtools step --quiet --cmd "$cmd" --mem "$mem" "JOB=1:$nj" "$1/log/$2.JOB.log" "${@:3}"; }

# shard SCP: the part of a table that task JOB reads.
shard() { printf %s "scp,shard=JOB/$nj:$1"; }

# list_shards PREFIX SUFFIX: sets $shards to PREFIX.1.SUFFIX ... PREFIX.$nj.SUFFIX.
list_shards() {
  local number
  shards=()
  for ((number = 1; number <= nj; number++)); do shards+=("$1.$number.$2"); done
}

# sharded OUTPUT COMMAND...: each task writes its part of OUTPUT, and the parts are joined.
sharded() {
  local stem=${1%.*} suffix=${1##*.} dir
  dir=$(dirname "$1")
  job_array "$dir" "${stem##*/}" "${@:2}" "$stem.JOB.$suffix"
  list_shards "$stem" "$suffix"
  here "$dir" "${stem##*/}.join" join-shards "${shards[@]}" "$1"
}

# sharded_audio DATA_DIR OUTPUT COMMAND...: the same, with a part of DATA_DIR for each task.
sharded_audio() {
  local dir
  dir=$(dirname "$2")
  here "$dir" split split-data --quiet "$1" "$nj" "$dir/split"
  nj=$(<"$dir/split/num_jobs")
  sharded "${@:2}" "$dir/split/JOB"
}
