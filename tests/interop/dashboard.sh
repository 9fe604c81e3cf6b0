#!/bin/sh
# promtool checks /metrics. Chromium, driven through ChromeDriver, shows the page behind its password,
# searches and turns pages, and must show hostile client ids, topics and payloads as text.
. tests/harness/peers.sh
. tests/harness/browser.sh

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
lines=$(printf 'one\ntwo 👩‍🚒')
mosquitto_pub -p "$port" -q 1 -r -t lines -m "$lines"
mosquitto_pub -p "$port" -q 1 -r -t long -m "$(seq -s , 1000 1200),end"
for number in $(seq 10 34); do
    mosquitto_sub -p "$port" -i "lamp-$number" -u ann -c -E -t hall -t "lamp/$number"
done

curl -fsS "$site/metrics" >"$work/metrics"
grep -q '^ninemq_bridge_connected ' "$work/metrics" || fail "/metrics has no bridge"
promtool check metrics <"$work/metrics" || fail "promtool refuses /metrics"

start_browser 1280,1600
visit "$site/"
expect 'cells("#state")[0] == "live" && cells(".plot svg").length == 3'
expect 'cells("#loops td b").join() == "boss,worker-1,worker-2,http"'
expect "cells('#tiles section').at(-1) == 'Bridgeconnected${remote_address}0 up, 0 down0 dead letters'"
expect 'cells("#list td")[0] == hostile && cells("#list td")[1] == hostile'

expect '[...document.querySelectorAll(".bar")].some((bar) => bar.firstChild.offsetWidth + bar.lastChild.offsetWidth > bar.offsetWidth / 50)'

enter='{"text": "\ue007"}'
act 'css selector' '#search' value '{"text": "LAMP- "}'
expect 'cells("#range")[0] == "1–20 of 25" && cells("#list td")[0] == "lamp-10"'
act 'css selector' '#next' value "$enter"
expect 'cells("#range")[0] == "21–25 of 25" && cells("#list td")[0] == "lamp-30"'
expect 'document.activeElement.id == "next" && cells("#list td")[2].startsWith("last seen")'
act 'css selector' '#previous' click '{}'
expect 'cells("#list td")[0] == "lamp-10"'
act 'link text' Queued value "$enter"
expect 'cells("th[aria-sort]")[0] == "Queued" && document.activeElement.text == "Queued"'

# A last page whose rows have left gives way to the one before.
expect 'document.getElementById("next").ariaDisabled == "false"'
act 'css selector' '#next' click '{}'
expect 'cells("#range")[0] == "21–25 of 25"'
for number in $(seq 30 34); do
    09-mqtt-broker/server --data-dir "$work/data" --delete-session "lamp-$number" >/dev/null
done
expect 'cells("#range")[0] == "1–20 of 20"'

# On a phone, a client's details have what its row leaves out.
webdriver /window/rect '{"width": 500, "height": 800}' >/dev/null
act 'css selector' '.open' value "$enter"
expect 'cells("dialog[open] dd")[1] == "ann" && cells("dialog[open] dd div").join() == "hall  QoS 0,lamp/10  QoS 0"'
act 'css selector' 'dialog button' click '{}'

# Another tab keeps the search, the focus and the place on the page, though its list is empty.
scrolled=$(evaluate 'document.getElementById("list").scrollIntoView(), scrollY')
[ "$scrolled" != 0 ] || fail "the page is too short to scroll"
act 'link text' Drops value "$enter"
expect "cells('#range')[0] == 'none' && scrollY == $scrolled && document.activeElement.text == 'Drops'"
expect 'document.getElementById("search").value == "LAMP- "'
webdriver /window/rect '{"width": 1280, "height": 1600}' >/dev/null

visit "$site/#list=subscriptions"
expect 'cells("#list th")[0] == "Filter" && cells("#list td")[0] == hostile'
act 'link text' 'Work queues' click '{}'
expect 'cells("#list td").some((name) => name.endsWith("share/g/" + hostile))'
act 'link text' Delayed click '{}'
expect 'cells("#list th").includes("Due in") && cells("#list td")[1] == hostile'
act 'link text' Retained click '{}'
expect 'cells("#list td")[0] == hostile && cells("#list td").includes("a\\u{202e}b")'
expect 'cells("#list td").includes("one\ntwo 👩‍🚒")'
act 'xpath' "//button[.='long']" click '{}'
expect 'cells("dialog[open] dd")[1].endsWith("1200,end")'
expect 'cells("main img, main script").length == 0'

expect_empty_console

# A broker that hangs keeps its port open, so only the page's patience can tell.
kill -STOP "$(cat "$work/broker.pid")"
patience=10 expect 'cells("#state")[0].startsWith("no answer")'
kill -CONT "$(cat "$work/broker.pid")"
expect 'cells("#state")[0] == "live"'

stop broker
expect 'cells("#state")[0].startsWith("no answer")'
stop_browser
stop remote
echo "promtool passed /metrics; Chromium drew the page, searched, paged, and kept hostile text as text"
