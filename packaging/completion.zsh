#compdef fathom
# Commands and options come from fathom's --help.

if ((CURRENT == 2)); then
    local -a known=(${(f)"$($words[1] --help | sed -n 's/^  \([a-z][a-z]*\)  */\1:/p')"})
    _describe command known
elif [[ $PREFIX == -* ]]; then
    compadd -- --help $($words[1] $words[2] --help 2>/dev/null |
        sed -n 's/^  *\(-., \)\?\(--[a-z][a-z-]*\).*/\2/p')
else
    _files
fi
