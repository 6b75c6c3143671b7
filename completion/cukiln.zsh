#compdef cukiln
# Completion of cukiln for zsh. The program gives the words; where it has none, files are offered.
_cukiln() {
  local -a offers
  offers=(${(f)"$(${~words[1]} __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  offers=("${(@)${(@)offers%$'\t'}/$'\t'/:}")
  if (( $#offers )); then _describe cukiln offers; else _files; fi
}
# Either loaded from fpath to complete a word, or sourced.
if [[ $funcstack[1] == _cukiln ]]; then _cukiln "$@"; else compdef _cukiln cukiln; fi
