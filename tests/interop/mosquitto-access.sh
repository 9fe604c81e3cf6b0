#!/bin/sh
# One password file, written by both mosquitto_passwd and --add-user, and one ACL file serve both
# mosquitto and our broker. The two must admit the same users and deliver the same messages.
. tests/harness/peers.sh

host=$(own_address)
users="admin alice bob"

mosquitto_passwd -c -b "$work/passwords" admin "admin's pässword"
mosquitto_passwd -H sha512 -b "$work/passwords" alice "alice's pässword"
echo "bob's pässword" | 09-mqtt-broker/server --password-file "$work/passwords" --add-user bob \
    2>"$work/add-user.log" || fail "--add-user failed"

cat >"$work/acl" <<END
topic read plant/open
user admin
topic #
user alice
topic plant/#
topic deny plant/keys
topic write two words
user bob
topic read plant/+
pattern write home/%u/#
pattern read id/%c
pattern shared/#
pattern deny shared/closed
pattern read end
END
printf '%s\n' "listener 11883 $host" "user $(id -un)" "allow_anonymous true" \
    "password_file $work/passwords" "acl_file $work/acl" >"$work/mosquitto.conf"
start mosquitto mosquitto -c "$work/mosquitto.conf"
start ours 09-mqtt-broker/server --bind "$host" --port 11884 --allow-anonymous \
    --password-file "$work/passwords" --acl-file "$work/acl"

# as USER PROGRAM ARGUMENT...: a client of the broker at $port. It replaces the shell that runs it.
as() {
    user=$1
    shift
    [ "$user" != guest ] || exec "$@" -h "$host" -p "$port" -q 1
    exec "$@" -h "$host" -p "$port" -q 1 -u "$user" -P "$user's pässword"
}

for port in 11883 11884; do
    await "the broker on $port" mosquitto_pub -h "$host" -p "$port" -t end -n
    if mosquitto_pub -h "$host" -p "$port" -u alice -P wrong -t end -n 2>/dev/null; then
        fail "the broker on $port took a wrong password"
    fi
    for reader in $users guest; do
        (as "$reader" mosquitto_sub -c -i "$reader" -t '#' -E) || fail "$reader was refused on $port"
    done
    for topic in plant plant/open plant/keys "two words" home/alice home/bob/x id/bob shared/x \
        shared/closed; do
        for writer in admin alice guest; do
            (as "$writer" mosquitto_pub -t "$topic" -m "from $writer") || fail "$writer on $port"
        done
    done
    (as admin mosquitto_pub -t end -m end)
    for reader in $users guest; do
        start "$reader" as "$reader" mosquitto_sub -c -i "$reader" -t '#' -v
        await "$reader's messages on $port" grep -q '^end' "$work/$reader.out"
        crash "$reader"
        sed "s/^/$reader got /" "$work/$reader.out" >>"$work/delivered.$port"
    done
done

grep -q "^bob got plant/open from alice" "$work/delivered.11883" || fail "mosquitto delivered nothing"
diff "$work/delivered.11883" "$work/delivered.11884" || fail "we (>) differ from mosquitto (<)"
stop ours
echo "both brokers made the same $(wc -l <"$work/delivered.11884") deliveries"
