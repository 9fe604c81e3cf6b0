#!/bin/sh
# The check of translations in `make lint` names each kind of fault, and passes a true translation.
. tests/harness/peers.sh

tool=$PWD/tests/course/translations.sh
cd "$work"

fresh_pages() {
    cat >page.md <<'END'
# Title
[中文](page.zh.md)

Run `make run
STAGE=01` with `--trace`.

```sh
echo hello | nc -N 127.0.0.1 9000
```

    ninemq --port 1884
END
    cat >page.zh.md <<'END'
# 标题
[English](page.md)

加上 `--trace`，运行 `make run STAGE=01`。

```sh
echo hello | nc -N 127.0.0.1 9000
```

    ninemq --port 1884
END
    "$tool" mark page.zh.md || fail "a true translation cannot be marked"
}

# is_named PAGE EDIT COMPLAINT: after that sed edit, the check must fail with that complaint.
is_named() {
    fresh_pages
    sed -i "$2" "$1"
    ! "$tool" check 2>check.log || fail "the check passes after $2 in $1"
    grep -q "$3" check.log || fail "after $2 in $1, the check does not say: $3"
}

is_named page.zh.md '/translated from/d' '^page.zh.md: it is not marked'
is_named page.zh.md '/English/d' '^page.zh.md: it has no link to page.md'
is_named page.md '/中文/d' '^page.md: it has no link to page.zh.md'
for edit in s/9000/1883/ s/1884/1885/ s/STAGE=01/STAGE=02/ s/--trace/--tracing/; do
    is_named page.zh.md $edit '^page.zh.md: its commands or code differ'
    ! "$tool" mark page.zh.md 2>/dev/null || fail "a translation can be marked after $edit"
done

is_named page.md s/Title/Heading/ '^page.zh.md: page.md has changed since'
"$tool" mark page.zh.md
"$tool" check || fail "marking a translation does not bring it up to date"
[ "$(grep -c 'translated from' page.zh.md)" = 1 ] || fail "marking again leaves the old mark"

sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/' page.md page.zh.md
"$tool" check || fail "pages that were saved on Windows count as changed"

rm page.md
! "$tool" check 2>/dev/null || fail "a translation passes without its original"
