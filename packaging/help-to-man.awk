# Turns a command's --help into a man page. help2man would run its examples together.
# Variables: name, summary, version.

function section(title) {
    end_block()
    print ".SH " title
}

function end_block() {
    if (verbatim)
        print ".EE"
    verbatim = in_option = 0
}

BEGIN {
    printf ".TH %s 1 \"\" \"%s\"\n.SH NAME\n%s \\- %s\n", toupper(name), version, name, summary
}

{
    gsub(/\\/, "\\e")
    gsub(/-/, "\\-")
    gsub(/'/, "\\(aq")
}

NR == 1 { section("SYNOPSIS") }
!described && sub(/^([Uu]sage:| +or:| ) */, "") { print "\\&" $0 "\n.br"; next }
!described++ { section("DESCRIPTION") }
/^Examples?:$/ { section("EXAMPLES"); next }
/^$/ { end_block(); print ".PP"; next }

/^ +\\-/ && !verbatim {
    sub(/^ +/, "")
    gap = index($0 "  ", "  ")
    print ".TP\n\\fB" substr($0, 1, gap - 1) "\\fR"
    $0 = substr($0, gap)
    in_option = 1
}

in_option {
    if (sub(/^ +/, "") && $1 ~ /:$/)
        print ".br"
    if ($0 != "")
        print "\\&" $0
    next
}

/^ / && !verbatim++ { print ".EX" }
/^[^ ]/ { end_block() }
{ print "\\&" $0 }

END {
    section("SEE ALSO")
    print ".BR fathom (1),\nand the manual in share/doc/fathom under the installation's prefix."
}
