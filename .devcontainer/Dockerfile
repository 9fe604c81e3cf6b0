# Debian 12, as in CI, with what notes/setup.md lists for it, Criterion and clangd.
FROM debian:12

RUN apt-get update && apt-get install -y --no-install-recommends \
        build-essential netcat-openbsd mosquitto-clients strace gdb iproute2 procps curl xxd \
        libcriterion-dev clangd ca-certificates git less man-db manpages-dev sudo \
    && useradd --create-home --shell /bin/bash student \
    && echo 'student ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/student

USER student
