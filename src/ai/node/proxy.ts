import type { Agent } from "node:http";
import { HttpsProxyAgent } from "https-proxy-agent";
// @ts-expect-error: the package has no types.
import { getProxyForUrl } from "proxy-from-env";

/** The proxy that the environment names for `target`, if any. */
export function proxyFor(target: URL): { url: URL; createAgent(): Agent } | undefined {
	const address: string = getProxyForUrl(target.href);
	if (!address) return undefined;
	const url = new URL(address);
	return { url, createAgent: () => new HttpsProxyAgent(url, { keepAlive: true }) };
}
