# shellcheck shell=sh disable=SC2154
# Chromium, driven through ChromeDriver. Source it after peers.sh.

# webdriver PATH JSON: one command; prints its value.
webdriver() {
    curl -sS -d "$2" "$driver$1" | tee "$work/webdriver.log" |
        jq -r '.value | if type == "object" and .error then halt_error else . end'
}

# start_browser WIDTH,HEIGHT. With a pipe between them, Chromium ends when ChromeDriver does, however
# that ends.
start_browser() {
    flags='"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
        "--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size='$1'"'
    [ "$(id -u)" != 0 ] || flags="$flags, \"--no-sandbox\""
    start driver env TMPDIR="$work" chromedriver --port=0
    await "ChromeDriver to listen" grep 'successfully on port' "$work/driver.out"
    driver=http://127.0.0.1:$(sed -n 's/.*successfully on port \([0-9]*\).*/\1/p' "$work/driver.out")/session
    driver=$driver/$(webdriver '' "{\"capabilities\": {\"alwaysMatch\": {\"unhandledPromptBehavior\": \"ignore\",
        \"goog:chromeOptions\": {\"args\": [$flags]}}}}" | jq -r .sessionId)
}

stop_browser() {
    curl -fsS -X DELETE "$driver" >/dev/null
}

visit() {
    webdriver /url "{\"url\": \"$1\"}" >/dev/null
}

# evaluate EXPRESSION: prints its value in the page. In it, `hostile` is the text of $hostile, and
# `cells(S)` the texts of what the selector S finds.
evaluate() {
    webdriver /execute/sync "$(jq -n --arg hostile "${hostile:-}" --arg test "$1" '{args: [$hostile], script: (
        "const [hostile] = arguments;
         const cells = (s) => [...document.querySelectorAll(s)].map((cell) => cell.textContent);
         return (" + $test + ")")}')"
}

page_has() {
    evaluate "Boolean($1)" | grep -qx true
}

expect() {
    await "$1" page_has "$1"
}

# act STRATEGY SELECTOR ACTION JSON
act() {
    id=$(webdriver /element "{\"using\": \"$1\", \"value\": \"$2\"}" | jq -r '.[]')
    webdriver "/element/$id/$3" "$4" >/dev/null
}

# A script's error, a missing file or a breach of the page's policy would be in the console.
expect_empty_console() {
    [ "$(webdriver /se/log '{"type": "browser"}')" = '[]' ] || fail "the browser's console is not empty"
}
