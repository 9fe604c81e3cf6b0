#!/bin/sh
# promtool checks /metrics. Chromium, driven through ChromeDriver, shows the page behind its password,
# searches and turns pages, and must show hostile client ids, topics and payloads as text.
. tests/harness/peers.sh

start remote 09-mqtt-broker/server --port 0
remote_address=127.0.0.1:$(port_of remote)
start broker 09-mqtt-broker/server --port 0 --threads 2 --data-dir "$work/data" \
    --http-port 0 --http-password sesame \
    --bridge-address "$remote_address" --bridge-client-id edge --bridge-up up
port=$(port_of broker)
site=http://any:sesame@127.0.0.1:$(port_of broker 2)

hostile='"><img src=x onerror=alert(1)><script>alert(2)</script>&amp;\x{'
mosquitto_sub -p "$port" -i "$hostile" -u "$hostile" -c -q 1 -E -t "$hostile" -t "\$share/g/$hostile"
mosquitto_pub -p "$port" -q 1 -r -t "$hostile" -m "$hostile"
mosquitto_pub -p "$port" -q 1 -t "\$delayed/600/$hostile" -m "$hostile"
mosquitto_pub -p "$port" -q 1 -r -t turned -m "$(printf 'a\342\200\256b')"
for number in $(seq 10 34); do
    mosquitto_sub -p "$port" -i "lamp-$number" -c -E -t hall
done

curl -fsS "$site/metrics" >"$work/metrics"
grep -q '^ninemq_bridge_connected ' "$work/metrics" || fail "/metrics has no bridge"
promtool check metrics <"$work/metrics" || fail "promtool refuses /metrics"

# With a pipe between them, Chromium ends when ChromeDriver does, however that ends.
flags='"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1280,1600"'
[ "$(id -u)" != 0 ] || flags="$flags, \"--no-sandbox\""
start driver env TMPDIR="$work" chromedriver --port=0
await "ChromeDriver to listen" grep 'successfully on port' "$work/driver.out"
driver=http://127.0.0.1:$(sed -n 's/.*successfully on port \([0-9]*\).*/\1/p' "$work/driver.out")/session

# webdriver PATH JSON: one command; prints its value.
webdriver() {
    curl -sS -d "$2" "$driver$1" | tee "$work/webdriver.log" |
        jq -r '.value | if type == "object" and .error then halt_error else . end'
}

# page_has EXPRESSION: whether it is true in the page. In it, `hostile` is that text, and `cells(S)`
# the texts of what the selector S finds.
page_has() {
    webdriver /execute/sync "$(jq -n --arg hostile "$hostile" --arg test "$1" '{args: [$hostile], script: (
        "const [hostile] = arguments;
         const cells = (s) => [...document.querySelectorAll(s)].map((cell) => cell.textContent);
         return Boolean(" + $test + ")")}')" | grep -qx true
}

expect() {
    await "$1" page_has "$1"
}

# act STRATEGY SELECTOR ACTION JSON
act() {
    id=$(webdriver /element "{\"using\": \"$1\", \"value\": \"$2\"}" | jq -r '.[]')
    webdriver "/element/$id/$3" "$4" >/dev/null
}

driver=$driver/$(webdriver '' "{\"capabilities\": {\"alwaysMatch\": {\"unhandledPromptBehavior\": \"ignore\",
    \"goog:chromeOptions\": {\"args\": [$flags]}}}}" | jq -r .sessionId)
webdriver /url "{\"url\": \"$site/\"}" >/dev/null
expect 'cells("#state")[0] == "live" && cells(".plot svg").length == 3'
expect 'cells("#loops td b").join() == "boss,worker-1,worker-2,http"'
expect "cells('#tiles section').at(-1) == 'Bridgeconnected${remote_address}0 up, 0 down0 set aside'"
expect 'cells("#list td")[0] == hostile && cells("#list td")[1] == hostile'

act 'css selector' '#search' value '{"text": "lamp-"}'
expect 'cells("#range")[0] == "1–20 of 25" && cells("#list td")[0] == "lamp-10"'
act 'css selector' '#next' click '{}'
expect 'cells("#range")[0] == "21–25 of 25" && cells("#list td")[0] == "lamp-30"'
act 'css selector' '#previous' click '{}'
expect 'cells("#list td")[0] == "lamp-10"'

act 'link text' Subscriptions click '{}'
expect 'cells("#list th")[0] == "Filter" && cells("#list td")[0] == hostile'
act 'link text' 'Work queues' click '{}'
expect 'cells("#list td").some((name) => name.endsWith("share/g/" + hostile))'
act 'link text' Delayed click '{}'
expect 'cells("#list th").includes("Due in") && cells("#list td")[1] == hostile'
act 'link text' Retained click '{}'
expect 'cells("#list td")[0] == hostile && cells("#list td").includes("a\\u{202e}b")'
expect 'cells("main img, main script").length == 0'

# A script's error, a missing file or a breach of the page's policy would be here.
[ "$(webdriver /se/log '{"type": "browser"}')" = '[]' ] || fail "the browser's console is not empty"

stop broker
expect 'cells("#state")[0].startsWith("no answer")'
curl -fsS -X DELETE "$driver" >/dev/null
stop remote
echo "promtool passed /metrics; Chromium drew the page, searched, paged, and kept hostile text as text"
