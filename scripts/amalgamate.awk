# Prints a source file with its quoted includes inlined, each once, where first named.
# usage: awk -f amalgamate.awk -v root=src record/ztrace.h
function inline_file(name,    path, line, parts, status) {
    if (name in seen) return
    seen[name] = 1
    path = root "/" name
    while ((status = (getline line < path)) > 0) {
        if (line ~ /^#include "/) {
            split(line, parts, "\"")
            inline_file(parts[2])
        } else {
            print line
        }
    }
    if (status < 0) {
        print "amalgamate: cannot read " path > "/dev/stderr"
        exit 1
    }
    close(path)
}
BEGIN { inline_file(ARGV[1]) }
