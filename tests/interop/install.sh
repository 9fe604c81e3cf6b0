#!/bin/sh
# The last commit installs from its tarball and from a clone, and what is installed works with the
# source gone.
. tests/harness/peers.sh

# A user's own make, with none of this run's settings. Optimising would triple the time.
plain_make() {
    env -u MAKEFLAGS -u MAKELEVEL make -s CFLAGS=-O0 "$@"
}

check_broker() {
    start broker ninemq --port 0 --data-dir data
    port=$(port_of broker)
    mosquitto_pub -h 127.0.0.1 -p "$port" -q 1 -r -t greeting -m installed
    [ "$(mosquitto_sub -h 127.0.0.1 -p "$port" -t greeting -C 1 -W 20)" = installed ] ||
        fail "ninemq lost the message"
    ninebench bench --broker "installed@127.0.0.1:$port" --only pairs --connections 4 --time 0.1 \
        --repeat 1 --out report >"$work/ninebench.log" 2>&1 || fail "ninebench failed"
    grep -q installed report/results.csv || fail "ninebench reported nothing"
    stop broker
}

check_library() {
    flags=$(pkg-config --cflags --libs ninestep-reactor)
    for header in "$prefix"/include/ninestep/reactor/*.h; do
        # shellcheck disable=SC2086
        cc -fsyntax-only -x c "$header" $flags || fail "$header does not compile alone"
    done
    # shellcheck disable=SC2086
    cc -o chat "$work/chat.c" $flags
    start chat ./chat --port 0
    printf 'ann\nhello\n' | nc -N -w 20 127.0.0.1 "$(port_of chat)" | grep -qx 'ann: hello' ||
        fail "the example did not answer"
    stop chat
}

check_broker_library() {
    # shellcheck disable=SC2046
    cc -o access_layer "$prefix/share/doc/ninestep/access_layer.c" $(pkg-config --cflags --libs ninemq) \
        2>"$work/link.log" || fail "a program does not link with libninemq.a"
    ! nm -g --defined-only "$prefix/lib/libninemq.a" | grep -qw table_insert ||
        fail "libninemq.a exports its inner names"
}

check_manuals() {
    version=$(pkg-config --modversion ninestep-reactor)
    for program in ninemq ninebench; do
        [ "$(command -v $program)" = "$prefix/bin/$program" ] || fail "$program is not installed"
        $program --version | grep -qF " $version" || fail "$program is not version $version"
        LC_ALL=C.UTF-8 man --warnings=w $program >page 2>"$work/man.log" || fail "no $program(1)"
        [ ! -s "$work/man.log" ] || fail "$program(1) renders with warnings"
        grep -qF "ninestep $version" page || fail "$program(1) is not of version $version"
        for flag in $($program --help | grep -oE -- '--[a-z][a-z0-9-]*' | sort -u); do
            grep -qwF -- "$flag" page || fail "$program(1) does not mention $flag"
        done
    done
}

check_service() {
    unit=$prefix/lib/systemd/system/ninemq.service
    ninemq --config "$prefix/share/doc/ninestep/ninemq.conf" --data-dir data --check-config >/dev/null ||
        fail "the sample configuration is refused"
    grep -qF "ExecStart=$prefix/bin/ninemq " "$unit" || fail "the unit starts some other ninemq"
    if ! command -v systemd-analyze >/dev/null; then
        echo "The unit was not verified: there is no systemd-analyze."
        return
    fi
    # An unknown key is only a warning to it, so any word about our unit is a failure.
    if ! systemd-analyze verify "$unit" >"$work/systemd.log" 2>&1 ||
        grep -q ninemq "$work/systemd.log"; then
        fail "systemd finds fault with the unit"
    fi
}

check_installed() {
    prefix=$1
    export PATH="$prefix/bin:$PATH" PKG_CONFIG_LIBDIR="$prefix/lib/pkgconfig" MANPATH="$prefix/share/man"
    mkdir "$prefix.home"
    cd "$prefix.home"
    check_broker
    check_library
    check_broker_library
    check_manuals
    check_service
}

cp 08-reactor-master-slave/examples/chat.c "$work"
git -c advice.detachedHead=false clone -q --depth 1 "file://$PWD" "$work/clone"
cd "$work"

plain_make -C clone dist
mkdir unpacked
tar -C unpacked -xzf clone/ninestep-*.tar.gz
# With link-time optimisation, as by default: libninemq.a takes another way then.
plain_make -C unpacked/ninestep-* install PREFIX="$work/from-tarball" CFLAGS='-O0 -g -flto=auto'

# As a packager does it: install into a staging folder, then move the files to their place.
plain_make -C clone install PREFIX="$work/from-clone" DESTDIR="$work/staging"
[ ! -e from-clone ] || fail "make install wrote outside DESTDIR"
mv "staging$work/from-clone" .
[ -z "$(find staging -type f)" ] || fail "make install wrote outside PREFIX"
[ -z "$(git -C clone status --porcelain)" ] || fail "building left files that git does not ignore"
rm -rf clone unpacked staging

check_installed "$work/from-tarball"
check_installed "$work/from-clone"
