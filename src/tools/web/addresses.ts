import { lookup } from "node:dns/promises";
import { BlockList, isIPv6 } from "node:net";

/** Gives every address of a host name. */
export type Lookup = (host: string) => Promise<string[]>;

export const systemLookup: Lookup = async (host) => (await lookup(host, { all: true })).map(({ address }) => address);

const LOOPBACK = ["127.0.0.0/8", "::1/128"];
const NOT_PUBLIC = [
  ...LOOPBACK,
  "0.0.0.0/8", // This machine
  "10.0.0.0/8",
  "100.64.0.0/10", // Carrier-grade NAT
  "169.254.0.0/16", // Link-local, where clouds serve their metadata
  "172.16.0.0/12",
  "192.0.0.0/24",
  "192.168.0.0/16",
  "224.0.0.0/3", // Multicast and reserved
  "::/96", // This machine, and IPv4 in its older form
  "64:ff9b:1::/48", // Local NAT64
  "2002::/16", // 6to4, which may wrap any IPv4 address
  "fc00::/7", // Unique-local
  "fe80::/9", // Link-local and site-local
  "ff00::/8", // Multicast
];

/** A `BlockList` also matches the IPv4-mapped form of an IPv4 range. */
function matcherOf(ranges: string[]): (address: string) => boolean {
  let list: BlockList | undefined;
  const build = (): BlockList => {
    const built = new BlockList();
    for (const [network = "", bits] of ranges.map((range) => range.split("/"))) {
      built.addSubnet(network, Number(bits), isIPv6(network) ? "ipv6" : "ipv4");
      // NAT64 reaches the same IPv4 range from IPv6.
      if (!isIPv6(network)) built.addSubnet(`64:ff9b::${network}`, 96 + Number(bits), "ipv6");
    }
    return built;
  };
  return (address) => (list ??= build()).check(address.replace(/%.*/, ""), isIPv6(address) ? "ipv6" : "ipv4");
}

export const isLoopback = matcherOf(LOOPBACK);
export const isPrivateAddress = matcherOf(NOT_PUBLIC);
