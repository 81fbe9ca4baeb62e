# Completes smsim's commands, flags, GPUs and parameters, by asking the program. Other words are files.
_smsim() {
  local program=$1 word=$2 previous=$3 choices
  local command=${COMP_WORDS[1]}
  program=${program/#\~/$HOME}
  if [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
    return
  elif ((COMP_CWORD == 1)) || [[ $command == help ]]; then
    choices=$("$program" --help | sed -n '/^Examples/q; s/^  \([-a-z]\+\).*/\1/p')
  elif [[ $word == -* ]]; then
    choices=$("$program" "$command" --help 2>/dev/null | sed -n '/^Examples/q; /internal:/d; s/^  \(-. \[ \)\?\(--[-a-z]\+\).*/\2/p')
  elif [[ $previous == --gpu || $previous == --gpu-b || $previous == config ]]; then
    choices=$("$program" config | sed -n 's/^ *\([a-z0-9]\+\)  .*/\1/p')
  elif [[ $previous == --set || $previous == --set-b ]]; then
    choices=$("$program" config h100 | awk -F '[][ ]' '/^\[/ { table = $2 "." } /^[a-z].* = / && !/^(format|extends) / { print table $1 "=" }')
    compopt -o nospace 2>/dev/null
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _smsim smsim
