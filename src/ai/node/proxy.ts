import type { Agent } from "node:http";
import { BlockList, isIP } from "node:net";
import { checkServerIdentity } from "node:tls";
import { HttpProxyAgent } from "http-proxy-agent";
import { HttpsProxyAgent } from "https-proxy-agent";

type Connect = HttpsProxyAgent<string>["connect"];

/** The proxy that the environment names for `target`, read as curl reads it. */
export function proxyFor(target: URL, env = process.env): { url: URL; createAgent(): Agent } | undefined {
	const read = (name: string): string => (env[name.toLowerCase()] || env[name] || "").trim();
	const secure = target.protocol === "https:";
	const variable = [secure ? "HTTPS_PROXY" : "HTTP_PROXY", "ALL_PROXY"].find(read);
	const exceptions = read("NO_PROXY")
		.toLowerCase()
		.split(/[\s,]+/);
	if (!variable || exceptions.some((entry) => covers(entry, target))) return undefined;

	const address = read(variable).includes("://") ? read(variable) : `http://${read(variable)}`;
	if (!/^https?:/i.test(address) || !URL.canParse(address)) {
		const message = `${variable} must be the URL of an HTTP proxy, such as http://proxy.example.com:3128`;
		throw Object.assign(new Error(message), { code: "ERR_INVALID_URL" });
	}
	const url = new URL(address);
	return { url, createAgent: () => new (secure ? TunnelAgent : HttpProxyAgent)(url, { keepAlive: true }) };
}

/** An entry is `*`, a range of addresses, or a host with its subdomains and perhaps a port. */
function covers(entry: string, target: URL): boolean {
	const host = target.hostname.replace(/^\[|\]$/g, "");
	const [, network = "", bits] = entry.match(/^(.+)\/(\d+)$/) ?? [];
	const version = isIP(network);
	if (version) {
		if (version !== isIP(host) || Number(bits) > (version === 4 ? 32 : 128)) return false;
		const family = version === 4 ? "ipv4" : "ipv6";
		const range = new BlockList();
		range.addSubnet(network, Number(bits), family);
		return range.check(host, family);
	}
	const port = target.port || (target.protocol === "https:" ? "443" : "80");
	const wanted = entry.replace(/^\*?\./, "");
	const names = [host, target.hostname, `${target.hostname}:${port}`];
	return entry === "*" || (wanted !== "" && names.some((name) => name === wanted || name.endsWith(`.${wanted}`)));
}

/** The library's agent, but an abort also ends a connection on which the proxy has not answered yet. */
class TunnelAgent extends HttpsProxyAgent<string> {
	override async connect(...[request, options]: Parameters<Connect>): ReturnType<Connect> {
		const { connectSignal } = options as { connectSignal?: AbortSignal };
		const connecting = new AbortController();
		const abort = (): void => connecting.abort();
		if (connectSignal?.aborted) abort();
		connectSignal?.addEventListener("abort", abort);
		Object.assign(this.connectOpts, { signal: connecting.signal });
		try {
			// The library drops the host, and would check the certificate of an IP address against "localhost".
			const check: typeof checkServerIdentity = (_, certificate) => checkServerIdentity(request.host, certificate);
			return await super.connect(request, Object.assign(options, { checkServerIdentity: check }));
		} finally {
			connectSignal?.removeEventListener("abort", abort);
		}
	}
}
