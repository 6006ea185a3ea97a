# shellcheck shell=bash
# Command-line options in Kaldi's style, for recipes and steps. Works in bash 3.2.
#
# A script sets $about and its variables' defaults, declares them, and then parses:
#   about="What the script does."
#   nj=1; option nj "Parallel jobs."
#   parse_options 2 "$@"

about=
single_options=" " repeated_options=" " options_help=
repeated_values=() # A name, then a value, for each repeated option that was given

usage_error() {
  echo "${0##*/}: $*; see --help" >&2
  exit 2
}

# option NAME HELP: lets --NAME set the variable NAME. Its present value is the default.
option() {
  local default=${!1}
  single_options+="$1 "
  printf -v options_help '%s  --%-14s %s\n' "$options_help" "${1//_/-}" "$2${default:+ [$default]}"
}

# repeated_option NAME HELP: --NAME may be given several times; `values_of` gives them all.
repeated_option() {
  repeated_options+="$1 "
  printf -v options_help '%s  --%-14s %s\n' "$options_help" "${1//_/-}" "$2 It may be repeated."
}

# values_of NAME: sets the array $values to what was given for a repeated option.
values_of() {
  local i
  values=()
  for ((i = 0; i < ${#repeated_values[@]}; i += 2)); do
    if [[ ${repeated_values[i]} == "$1" ]]; then values+=("${repeated_values[i + 1]}"); fi
  done
}

set_option() {
  local name=${1//-/_} value=$2
  [[ $name =~ ^[a-z_0-9]+$ ]] || usage_error "there is no option --$1"
  case $name in
    nj) [[ $value =~ ^[1-9][0-9]*$ ]] || usage_error "--nj takes a number from 1" ;;
    *stage) [[ $value =~ ^[0-9]+$ ]] || usage_error "--$1 takes a number" ;;
  esac
  if [[ $single_options == *" $name "* ]]; then
    printf -v "$name" %s "$value"
  elif [[ $repeated_options == *" $name "* ]]; then
    repeated_values+=("$name" "$value")
  else
    usage_error "there is no option --$1"
  fi
}

# parse_options COUNT "$@": reads `--name value` and `--name=value`, and puts the COUNT other words
# in the array $arguments. An option with no value is set to `true`.
parse_options() {
  local count=$1 word
  shift
  arguments=()
  while (($#)); do
    word=$1
    shift
    case $word in
      -h | --help)
        printf '%s\n\nOptions:\n%s' "$about" "$options_help"
        exit 0
        ;;
      --*=*)
        word=${word#--}
        set_option "${word%%=*}" "${word#*=}"
        ;;
      --*)
        if (($#)) && [[ $1 != --* ]]; then
          set_option "${word#--}" "$1"
          shift
        else
          set_option "${word#--}" true
        fi
        ;;
      *) arguments+=("$word") ;;
    esac
  done
  ((${#arguments[@]} == count)) || usage_error "expected $count arguments, not ${#arguments[@]}"
}
