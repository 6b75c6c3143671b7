# Completion of cukiln for fish. The program gives the words; where it has none, files are offered.
function __cukiln_offers
    set -l words (commandline --tokenize --cut-at-cursor --current-process)
    set -l typed (commandline --cut-at-cursor --current-token)
    set -l program (string replace -r '^~/' $HOME/ -- $words[1])
    set -e words[1]
    set -g __cukiln_offered ($program __complete $words "$typed" 2>/dev/null)
    set -q __cukiln_offered[1]
end
complete --command cukiln --condition __cukiln_offers --no-files --arguments '$__cukiln_offered'
