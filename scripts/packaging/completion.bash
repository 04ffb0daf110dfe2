# Bash completion for qcoll. It reads the program's own help, so that the two cannot disagree.

# Prints the words that the help lists after "Values:" for one flag, without placeholders and prose.
_qcoll_values() {
    awk -v flag="$1" '
        /^ ? ?[^ ]/ { inside = $1 == flag; listing = 0 }
        inside && sub(/.*Values: /, "") { listing = 1 }
        listing { values = values " " $0 }
        END {
            count = split(values, items, /,| or /)
            for (i = 1; i <= count; i++) if (items[i] ~ /^ *[a-z][a-z0-9-]* *$/) print items[i]
        }'
}

_qcoll() {
    local program=$1 current=$2 previous=$3 help words='' earlier=''
    if ((COMP_CWORD == 1)) || [[ $previous == help ]]; then
        words="$("$program" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }') --help --version"
    else
        help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null)
        if [[ $current == -* ]]; then
            words=$(sed -nE 's/^  (-., )?(--[a-z0-9-]+).*/\2/p' <<<"$help")
        elif [[ $previous == --* ]]; then
            words=$(_qcoll_values "$previous" <<<"$help")
            earlier=${current%"${current##*,}"} # "a,b," when completing "a,b,c"
        fi
    fi
    mapfile -t COMPREPLY < <(compgen -P "$earlier" -W "$words" -- "${current#"$earlier"}")
}

complete -o default -F _qcoll qcoll
