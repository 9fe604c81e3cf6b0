// Names the MQTT packets in one direction of one connection. Only the first bytes of each read or
// write are recorded, so a stream whose next header falls beyond them is left unnamed from then on.

const PACKET_NAMES = [null, "CONNECT", "CONNACK", "PUBLISH", "PUBACK", "PUBREC", "PUBREL", "PUBCOMP",
  "SUBSCRIBE", "SUBACK", "UNSUBSCRIBE", "UNSUBACK", "PINGREQ", "PINGRESP", "DISCONNECT", "AUTH"];

const opensWithConnect = (bytes) => /^\x10[^]{1,4}(\x00\x04MQTT|\x00\x06MQIsdp)/.test(bytes);

// The sizes of a packet's fixed header and of its body, or null if the header is not whole yet.
function packetSizes(bytes) {
  let body = 0;
  for (let i = 1; i < Math.min(bytes.length, 5); i++) {
    body += (bytes.charCodeAt(i) & 0x7f) * 128 ** (i - 1);
    if (bytes.charCodeAt(i) < 0x80) return { header: i + 1, body };
  }
  return null;
}

function describePacket(first, body) {
  const name = PACKET_NAMES[first >> 4];
  const stringAt = (at) => {
    const end = at + 2 + body.charCodeAt(at) * 256 + body.charCodeAt(at + 1);
    return end <= body.length ? `“${readable(body.slice(at + 2, end))}”` : "";
  };
  if (name === "PUBLISH")
    return { name, text: `PUBLISH (${[stringAt(0), `QoS ${(first >> 1) & 3}`].filter(Boolean).join(", ")})` };
  if (name === "CONNECT" && body.startsWith("\x00\x04MQTT\x04"))
    return { name, text: `CONNECT ${stringAt(10)}`.trim() };
  return { name, text: name };
}

class PacketStream {
  next = 0; // where in the stream the next packet begins
  partial = ""; // its first bytes, if an earlier piece ended inside its header

  // The packets that begin in a piece which starts at `offset`, and whose first bytes are `bytes`.
  take(offset, bytes) {
    const packets = [];
    if (this.next + this.partial.length < offset) return packets;
    let rest = this.partial + bytes.slice(this.next + this.partial.length - offset);
    for (let sizes; (sizes = packetSizes(rest)) && PACKET_NAMES[rest.charCodeAt(0) >> 4]; ) {
      const size = sizes.header + sizes.body;
      packets.push(describePacket(rest.charCodeAt(0), rest.slice(sizes.header, size)));
      this.next += size;
      rest = rest.slice(size);
    }
    this.partial = rest.slice(0, 5);
    return packets;
  }
}
