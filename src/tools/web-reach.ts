import { BlockList, isIP } from "node:net";

/** "local" is this machine or its network. "forbidden" is never a web page, and is where clouds serve credentials. */
export type Reach = "public" | "local" | "forbidden";

const FORBIDDEN_NAMES = ["metadata.google.internal", "metadata.goog", "metadata", "instance-data"];
const LOCAL_ENDINGS = [".localhost", ".local", ".internal", ".home.arpa"];

const FORBIDDEN = ranges([
  // Link-local, which holds most metadata services.
  "169.254.0.0/16",
  "fe80::/10",
  // The metadata services of Alibaba, Azure, Oracle, AWS and Google that lie elsewhere.
  "100.100.100.200/32",
  "168.63.129.16/32",
  "192.0.0.192/32",
  "fd00:ec2::/32",
  "fd20:ce::254/128",
  // Multicast and reserved.
  "224.0.0.0/3",
  "ff00::/8",
]);

const LOCAL = ranges([
  "0.0.0.0/8",
  "10.0.0.0/8",
  "100.64.0.0/10",
  "127.0.0.0/8",
  "172.16.0.0/12",
  "192.0.0.0/24",
  "192.168.0.0/16",
  "198.18.0.0/15",
  "::/96",
  "64:ff9b:1::/48",
  "fc00::/7",
  "fec0::/10",
]);

/** Judges a URL's host name together with the addresses that it resolved to. The worst of them decides. */
export function reachOf(hostname: string, addresses: string[] = []): Reach {
  const reaches = [hostname, ...addresses].map(reachOfOne);
  if (reaches.includes("forbidden")) return "forbidden";
  return reaches.includes("local") ? "local" : "public";
}

function reachOfOne(hostname: string): Reach {
  const host = hostname.toLowerCase().replace(/^\[|\]$|\.$|%.*/g, "");
  if (!isIP(host)) {
    if (FORBIDDEN_NAMES.includes(host)) return "forbidden";
    return !host.includes(".") || LOCAL_ENDINGS.some((ending) => host.endsWith(ending)) ? "local" : "public";
  }
  const family = isIP(host) === 4 ? "ipv4" : "ipv6";
  if (FORBIDDEN.check(host, family)) return "forbidden";
  return LOCAL.check(host, family) ? "local" : "public";
}

function ranges(subnets: string[]): BlockList {
  const list = new BlockList();
  for (const subnet of subnets) {
    const [address = "", bits] = subnet.split("/");
    if (isIP(address) === 6) {
      list.addSubnet(address, Number(bits), "ipv6");
    } else {
      list.addSubnet(address, Number(bits), "ipv4");
      // BlockList sees through ::ffff:a.b.c.d by itself, but not through NAT64.
      list.addSubnet(`64:ff9b::${address}`, 96 + Number(bits), "ipv6");
    }
  }
  return list;
}
