# shellcheck shell=bash disable=SC2034,SC2154  # It shares its variables with the recipe.
# How every recipe starts. Source it with $recipe and $steps set, declare the recipe's own options,
# and then call recipe_options, parse_options and start_recipe.
# shellcheck source=recipes/steps/common.sh
. "$steps/common.sh"

recipe_options() {
  stage=1; option stage "The first stage to run. Finished work is skipped anyway."
  stop_stage=99; option stop_stage "The last stage to run."
  unchecked=false; option unchecked "Do not check that the stages before --stage are up to date."
  nj=; option nj "Parallel jobs. By default, one per core."
  cmd=; option cmd "The launcher. By default, the one in cmd.sh."
  conf=; option conf "A folder of settings to use instead of the recipe's own."
  work_dir=; option work_dir "Where data/ and exp/ go. By default, beside this script."
}

# A recipe runs in its own folder, so paths that the user typed are made absolute first.
absolute() {
  case $1 in
    "" | /*) printf %s "$1" ;;
    .) printf %s "$PWD" ;;
    *) printf %s "$PWD/${1#./}" ;;
  esac
}

# start_recipe NAME: goes to the recipe's folder, as Kaldi's launchers expect, and sets $conf,
# $presets, $data, $exp, $nj and $cmd.
start_recipe() {
  local shipped=conf
  work_dir=$(absolute "$work_dir") conf=$(absolute "$conf")
  cd "$recipe"
  # shellcheck source=recipes/demo/path.sh
  . ./path.sh
  # shellcheck source=recipes/demo/cmd.sh
  . ./cmd.sh
  command -v lrtools >/dev/null || usage_error "lrtools is not on the PATH; install it, or edit path.sh"
  [[ -d $shipped ]] || shipped=../../conf # In a clone, rather than a copy of the recipe
  conf=${conf:-$shipped/$1} presets=$shipped/presets
  [[ -d $conf ]] || usage_error "the settings folder $conf does not exist"
  data=${work_dir:+$work_dir/}data exp=${work_dir:+$work_dir/}exp
  # The steps take these as their defaults.
  export nj=${nj:-$(lrtools cores)} cmd=${cmd:-$train_cmd}
  mem=2G
  # This refuses a second run in the same folder, while this script or one of its jobs lives.
  mkdir -p "$exp"
  exec 9>>"$exp/.lock"
  lrtools lock 9 "$exp"
}

# stage N TITLE: true if stage N's commands are to run. Before --stage they only check their work.
stage() {
  export LRTOOLS_SKIPPED_STAGE=
  if (($1 > stop_stage)); then return 1; fi
  if (($1 >= stage)); then
    log "Stage $1: $2"
  elif [[ $unchecked == true ]]; then
    return 1
  else
    LRTOOLS_SKIPPED_STAGE=$1
  fi
}

# report PARAGRAPH...: prints the results, and keeps them in $exp/results.txt.
report() {
  printf '%s\n\n' "$@" >"$exp/results.txt.partial"
  mv "$exp/results.txt.partial" "$exp/results.txt"
  cat "$exp/results.txt"
}
