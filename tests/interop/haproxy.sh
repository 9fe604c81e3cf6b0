#!/bin/sh
# mosquitto's clients -TLS-> HAProxy, with the shipped configuration -PROXY-> the broker
#
# With either version of the header, the broker knows a device by its own address.
. tests/harness/peers.sh

host=$(own_address)
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=ninestep \
    -addext "subjectAltName=IP:$host" -keyout "$work/key.pem" -out "$work/certificate.pem" 2>/dev/null
cat "$work/certificate.pem" "$work/key.pem" >"$work/tls.pem"
mosquitto_passwd -c -b "$work/passwords" pump secret

start broker 09-mqtt-broker/server --port 0 --proxy-port 0 --password-file "$work/passwords"
proxy_port=$(port_of broker 2)

cp 09-mqtt-broker/packaging/haproxy.cfg "$work/v2.cfg"
sed s/send-proxy-v2/send-proxy/ "$work/v2.cfg" >"$work/v1.cfg"

for version in 1 2; do
    start haproxy env NINEMQ_TLS_BIND="$host:18883" NINEMQ_CERTIFICATE="$work/tls.pem" \
        NINEMQ_FIRST="127.0.0.1:$proxy_port" haproxy -db -f "$work/v$version.cfg"
    set -- -h "$host" -p 18883 -A "127.0.1.$version" --cafile "$work/certificate.pem" -u pump -t level

    await "a publish through HAProxy" mosquitto_pub "$@" -P secret -q 1 -r -m "v$version"
    [ "$(mosquitto_sub "$@" -P secret -C 1 -W 20)" = "v$version" ] || fail "the message was lost"
    ! mosquitto_pub "$@" -P wrong -n 2>/dev/null || fail "a wrong password was taken"
    await "the device's address in the log" grep " 127.0.1.$version:.*password" "$work/broker.log"
    crash haproxy
done

stop broker
! grep -E 'Z [a-z]+ +127.0.0.1:' "$work/broker.log" || fail "health checks were logged as faults"
echo "through TLS and both PROXY versions, the broker saw each device's own address"
