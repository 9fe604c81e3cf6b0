# The rules behind layers.sh. It reads every file twice: first to learn what is defined where, and
# then to check each use. It relies on the project's format, and does not parse C.

BEGIN {
    # From the bottom up. Folders in one word, joined by commas, are peers: none may use another.
    count = split("base codec include store core/state core/shard core/client core/session " \
                  "core/routing core/protocol core transport access,admin,bridge,dashboard app", layers)
    for (i = 1; i <= count; i++) {
        peers = split(layers[i], folders, ",")
        for (j = 1; j <= peers; j++)
            rank[folders[j]] = i
    }
    LARGEST_CYCLE = 8
    UPCALLS = "core/shard/upcalls.h"
}

function complain(text) {
    print FILENAME ":" FNR ": " text
    failed = 1
}

function layer_of(path,    parts, count) {
    count = split(path, parts, "/")
    if (count == 1)
        return "app"
    return parts[1] == "core" && count > 2 ? "core/" parts[2] : parts[1]
}

# A module is a .c file and its header.
function module_of(path) {
    return substr(path, 1, length(path) - 2)
}

function is_core(layer) {
    return layer ~ /^core/
}

function is_above(other, own) {
    return other != own && rank[other] >= rank[own]
}

# The line without its comments and strings.
function code_of(line,    end) {
    if (in_comment) {
        if (!(end = index(line, "*/")))
            return ""
        in_comment = 0
        line = substr(line, end + 2)
    }
    gsub(/'([^'\\]|\\.)'/, "0", line)
    gsub(/"([^"\\]|\\.)*"/, "\"\"", line)
    gsub(/\/\*([^*]|\*+[^*\/])*\*+\//, "", line)
    if ((end = index(line, "/*"))) {
        in_comment = 1
        line = substr(line, 1, end - 1)
    }
    return line
}

# The name before the first parenthesis of a definition or a declaration.
function function_name(code) {
    sub(/\(.*/, "", code)
    sub(/.*[ *]/, "", code)
    return code
}

FNR == 1 {
    layer = layer_of(FILENAME)
    module = module_of(FILENAME)
    file_name = FILENAME
    sub(/.*\//, "", file_name)
    if (pass == 1 && !(layer in rank))
        complain("the folder " layer " has no place in the order of layers")
}

{
    code = code_of($0)
}

# ---- First pass: functions, and the writers of fields

pass == 1 && code ~ /^[a-z][^=(]*\(/ && code !~ /^(static|typedef|extern)/ {
    if (FILENAME == UPCALLS)
        is_upcall[function_name(code)] = 1
    else if (FILENAME ~ /\.c$/)
        defined_in[function_name(code)] = layer
}

pass == 1 && code ~ /^struct [a-z_]+ \{/ { structure = $2; writer = "" }
pass == 1 && code ~ /^\};/ { structure = "" }
pass == 1 && structure != "" && $0 ~ /^ *$/ { writer = "" }
pass == 1 && structure != "" && match($0, /Written by [a-z_]+\.c/) {
    writer = substr($0, RSTART + length("Written by "), RLENGTH - length("Written by "))
}
pass == 1 && structure != "" && writer != "" && match(code, /[a-z_0-9]+(\[.*\])?( : 1)?;/) {
    field = substr(code, RSTART)
    sub(/[^a-z_0-9].*/, "", field)
    writer_of[structure "->" field] = writer
}

# ---- Second pass: includes, calls and assignments

pass == 2 && $0 ~ /^#include "/ && $0 !~ /"reactor\// && $0 ~ /\// {
    header = $2
    gsub(/"/, "", header)
    other = layer_of(header)
    if (is_above(other, layer))
        complain(layer " may not include " header ", which is not in a layer below it")
    else if (is_core(other) && !is_core(layer))
        complain("use the public headers in include/, and not " header)
    else if (other == "store" && layer != "store" && FILENAME !~ /^core\/(shard\/persist|restore)\.c/)
        complain("only persist.c and restore.c may include " header)
    modules[module] = 1
    reaches[module, module_of(header)] = 1
}

pass == 2 && FILENAME !~ /^include\// && FILENAME != UPCALLS {
    for (rest = code; match(rest, /[a-z_][a-z_0-9]*\(/); rest = substr(rest, RSTART + RLENGTH)) {
        name = substr(rest, RSTART, RLENGTH - 1)
        is_member = substr(rest, RSTART - 1, 1) ~ /[.>]/ && RSTART > 1
        if (is_member || name in is_upcall)
            continue
        if (name ~ /^(store|image)_/ && defined_in[name] == "store" && is_core(layer) &&
            FILENAME != "core/shard/persist.c" && !(FILENAME == "core/restore.c" && name !~ /^store_/))
            complain("only persist.c may call " name)
        else if (defined_in[name] != "" && name ~ /_/ && is_above(defined_in[name], layer) &&
                 !((FILENAME, name) in is_static) && code !~ /^static/)
            complain(name " is defined in " defined_in[name] ", which is not below " layer)
        else if (is_core(layer) && module != "core/shard/clock" &&
                 name ~ /^(time|clock_gettime|event_loop_now_ms|reactor_(now|clock|coarse)_ns)$/)
            complain("only clock.c may read the time")
        if (code ~ /^static/)
            is_static[FILENAME, name] = 1
    }
}

# A pointer is taken to be of the struct that it is named after, as in `session->key = ...`.
pass == 2 && is_core(layer) {
    for (rest = code; match(rest, /[a-z_]+->[a-z_0-9]+( [-+|&]?= |\+\+|--)|(\+\+|--)[a-z_>-]+/);
         rest = substr(rest, RSTART + RLENGTH)) {
        steps = split(substr(rest, RSTART, RLENGTH), path, "->")
        field = path[steps - 1] "->" path[steps]
        gsub(/^(\+\+|--)|( .*|\+\+|--)$/, "", field)
        if (field in writer_of && writer_of[field] != file_name && module_of(writer_of[field]) ".h" != file_name)
            complain(field " is written by " writer_of[field] " alone")
    }
}

END {
    for (via in modules)
        for (from in modules)
            if ((from, via) in reaches)
                for (to in modules)
                    if ((via, to) in reaches)
                        reaches[from, to] = 1
    for (from in modules) {
        size = 0
        members = ""
        for (to in modules)
            if ((from, to) in reaches && (to, from) in reaches) {
                size++
                members = members " " to
            }
        if (size > LARGEST_CYCLE && !(members in reported)) {
            print size " modules include each other in a cycle, and " LARGEST_CYCLE " is the most:" members
            reported[members] = failed = 1
        }
    }
    exit failed
}
