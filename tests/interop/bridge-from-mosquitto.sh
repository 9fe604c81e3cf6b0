#!/bin/sh
# mosquitto bridges to our broker in each version of MQTT, with `topic home/# both 1`. Nothing is
# echoed, RETAIN is kept both ways, and its state shows under $SYS.
. tests/harness/peers.sh
. tests/bridge/checks.sh

host=$(own_address)
site="-h $host -p 11883"
here="-h $host -p 11884"
state="\$SYS/broker/connection/site/state"

for version in mqttv31 mqttv311 mqttv50; do
    cat >"$work/mosquitto.conf" <<END
listener 11883 $host
user $(id -un)
allow_anonymous true
connection site
address $host:11884
remote_clientid site
bridge_protocol_version $version
topic home/# both 1
END
    start broker 09-mqtt-broker/server --bind "$host" --port 11884
    port_of broker >/dev/null
    start mosquitto mosquitto -c "$work/mosquitto.conf"
    converges "$here" "$state" 1
    watch there "$site" 'home/#'
    watch here "$here" 'home/#'

    retain "$site" home/lamp on
    converges "$here" home/lamp on
    for value in 18 21; do
        retain "$here" home/boiler "$value"
        converges "$site" home/boiler "$value"
    done
    retain "$site" home/last message
    converges "$here" home/last message
    heard there "$site" "home/lamp on" "home/boiler 18" "home/boiler 21" "home/last message"
    heard here "$here" "home/lamp on" "home/boiler 18" "home/boiler 21" "home/last message"

    crash mosquitto
    converges "$here" "$state" 0
    stop broker
    echo "$version: no echo, RETAIN is kept, and the state follows the connection"
done
