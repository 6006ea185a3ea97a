# shellcheck shell=bash disable=SC2034,SC2154  # It shares its variables with the script that sources it.
# What all steps share: their options, and running commands as jobs. Works in bash 3.2.
set -euo pipefail
# shellcheck source=recipes/steps/options.sh
. "$(dirname "${BASH_SOURCE[0]}")/options.sh"

# In a command of `job_array`, this word becomes the job's number. Plain JOB could be in a path.
JOB=LRTOOLS_JOB_NUMBER

log() { printf '%s %s\n' "$(date '+%H:%M:%S')" "$*" >&2; }

# launcher_options MEMORY: declares --cmd and --mem. A recipe passes its $cmd on as the default.
launcher_options() {
  cmd=${cmd:-lrtools run}; option cmd "The launcher."
  mem=$1; option mem "Memory for each job."
}

# array_options MEMORY: declares those and --nj.
array_options() {
  nj=${nj:-1}; option nj "Parallel jobs."
  launcher_options "$1"
}

config_option() { repeated_option config "A file of --option=value lines, or a preset."; }

# Sets the array $configs to a --config=FILE for each one given, and $values to the files.
read_configs() {
  local file
  values_of config
  values=(/dev/null ${values[@]+"${values[@]}"}) # Bash 3.2 cannot expand an empty array.
  configs=()
  for file in "${values[@]}"; do configs+=("--config=$file"); done
}

# here DIR NAME COMMAND...: a light lrtools command, unless it is up to date.
here() { lrtools step "$1/log/$2.log" "${@:3}"; }

# job DIR NAME COMMAND...: a heavy one, through $cmd.
job() { lrtools step --quiet --cmd "$cmd" --mem "$mem" "$1/log/$2.log" "${@:3}"; }

# job_array DIR NAME COMMAND...: $nj heavy ones, each with its number in place of $JOB.
job_array() {
  lrtools step --quiet --cmd "$cmd" --mem "$mem" "$JOB=1:$nj" "$1/log/$2.$JOB.log" "${@:3}"
}

# shard SCP: the part of a table that one job reads.
shard() { printf %s "scp,shard=$JOB/$nj:$1"; }

# list_shards PREFIX SUFFIX: sets $shards to PREFIX.1.SUFFIX ... PREFIX.$nj.SUFFIX.
list_shards() {
  local number
  shards=()
  for ((number = 1; number <= nj; number++)); do shards+=("$1.$number.$2"); done
}

# sharded OUTPUT COMMAND...: each job writes its part of OUTPUT, and the parts are joined.
sharded() {
  local stem=${1%.*} suffix=${1##*.} dir
  dir=$(dirname "$1")
  job_array "$dir" "${stem##*/}" "${@:2}" "$stem.$JOB.$suffix"
  list_shards "$stem" "$suffix"
  here "$dir" "${stem##*/}.join" join-shards "${shards[@]}" "$1"
}

# sharded_audio DATA_DIR OUTPUT COMMAND...: the same, with a part of DATA_DIR for each job.
sharded_audio() {
  local dir
  dir=$(dirname "$2")
  here "$dir" split split-data --quiet "$1" "$nj" "$dir/split"
  nj=$(<"$dir/split/num_jobs")
  sharded "${@:2}" "$dir/split/$JOB"
}

# em_iterations DIR SUFFIX COUNT: from DIR/0.SUFFIX to DIR/final.SUFFIX. The script defines
# `accumulate NAME MODEL TOTALS`, and `update NAME MODEL NEXT_MODEL`, which reads $shards.
em_iterations() {
  local i next
  for ((i = 0; i < $3; i++)); do
    if ((i + 1 == $3)); then next=final; else next=$((i + 1)); fi
    accumulate "acc.$i" "$1/$i.$2" "$1/$i.$JOB.acc"
    list_shards "$1/$i" acc
    update "update.$i" "$1/$i.$2" "$1/$next.$2"
  done
}
