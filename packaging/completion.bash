# shellcheck shell=bash
# Completion for fathom. Commands and options come from its --help; the shell adds file names.

_fathom_candidates() {
    local fathom=${COMP_WORDS[0]/#\~/$HOME} command=${COMP_WORDS[1]} word=$1 option=$2
    if [ "$COMP_CWORD" -eq 1 ]; then
        "$fathom" --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p'
        echo --help --version
    elif [ "$option" = --counters ]; then
        echo auto hardware exact off
    elif [ "$option" = --format ]; then
        echo otf2 perfetto folded
    elif [[ $word == -* ]]; then
        "$fathom" "$command" --help | sed -n 's/^  *\(-., \)\?\(--[a-z][a-z-]*\).*/\2/p'
        echo --help
    fi
}

_fathom() {
    local word=${COMP_WORDS[COMP_CWORD]} option=${COMP_WORDS[COMP_CWORD - 1]}
    # The shell splits --option=value in three.
    [ "$word" != = ] || word=
    [ "$option" != = ] || option=${COMP_WORDS[COMP_CWORD - 2]}
    # shellcheck disable=SC2207 # the words have no spaces
    COMPREPLY=($(compgen -W "$(_fathom_candidates "$word" "$option" 2>/dev/null)" -- "$word"))
}

complete -o default -F _fathom fathom
