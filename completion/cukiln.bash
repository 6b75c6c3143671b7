# Completion of cukiln for bash. The program gives the words; where it has none, files are offered.
_cukiln() {
  local words word
  # COMP_WORDS is also split at each = and colon.
  read -ra words <<<"${COMP_LINE:0:COMP_POINT}"
  [[ ${COMP_LINE:COMP_POINT-1:1} == " " ]] && words+=("")
  COMPREPLY=()
  while IFS=$'\t' read -r word _; do
    COMPREPLY+=("${word##*=}")
  done < <("${1/#\~\//$HOME/}" __complete "${words[@]:1}" 2>/dev/null)
}
complete -o default -F _cukiln cukiln
