# Completion of `doall` for bash. It reads the command's own help, so it knows every command and option.
# shellcheck shell=bash

# The values of the option $2 of the command $1: those in its placeholder, as in cpu|gpu, or in its help.
_doall_values() {
  "$doall" "$1" --help 2>/dev/null | sed -nE "/^  (-., | {4})$2 |^  $2, --[a-z-]+ /{
    s/^ +(-., )?--[a-z-]+ ([a-z]+(\|[a-z]+)+) .*/\2/p
    /KIND/{ s/.*(  |: )//; s/\(.*\)//; s/,| or / /gp }
  }" | tr '|' ' '
}

# Prints the words that may come next, and nothing where the name of any file may.
_doall_choices() {
  local command=${COMP_WORDS[1]} word source=
  for word in "${COMP_WORDS[@]:2}"; do
    [[ $word == *.doall && -f $word ]] && source=$word
  done
  if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
    "$doall" --help | awk '/^  [a-z]/ { print $1 } END { print "help --help --version" }'
  elif [[ $previous == -e || $previous == --entry ]]; then
    [[ $source ]] && sed -nE 's/^[[:space:]]*fn[[:space:]]+([[:alnum:]_]+).*/\1/p' -- "$source"
  elif [[ $previous == --device ]]; then
    echo gpu cpu interp
  elif [[ $current == -* ]]; then
    "$doall" "$command" --help 2>/dev/null | sed -nE 's/^ +((-.), )?(--[a-z-]+).*/\2 \3/p'
  elif [[ $previous =~ ^-[a-z-]+$ ]]; then
    _doall_values "$command" "$previous"
  fi
}

_doall() {
  local doall=${1/#\~/$HOME} current=$2 previous=$3
  # Bash splits --emit=ptx into three words.
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
  mapfile -t COMPREPLY < <(compgen -W "$(_doall_choices)" -- "$current")
}

complete -o default -F _doall doall
