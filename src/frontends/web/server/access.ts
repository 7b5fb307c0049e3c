// Who gets in. A credential is sent in a header, never as a cookie, which every other port of the host would get too.
import { createHash, randomBytes } from "node:crypto";
import type { AddressInfo } from "node:net";
import { hostname, networkInterfaces } from "node:os";

export const newSecret = (): string => randomBytes(24).toString("base64url");
/** Secrets are compared by their hashes, so the time that it takes tells nothing of them. */
const hashOf = (secret: string): string => createHash("sha256").update(secret).digest("hex");

export const isLoopback = (address: string): boolean => address === "::1" || /^(::ffff:)?127\./.test(address);
const originOf = (name: string, port: number): string =>
	new URL(`http://${name.includes(":") ? `[${name}]` : name}:${port}`).origin;

/** The origins under which a server that listens there is rightly reached. The first is the one to print. */
export function ownOrigins({ address, port }: Pick<AddressInfo, "address" | "port">, givenName: string): string[] {
	const isEverywhere = address === "0.0.0.0" || address === "::";
	const everyAddress = (): string[] =>
		Object.values(networkInterfaces()).flatMap((list = []) => list.map((each) => each.address));
	const names = isEverywhere ? ["127.0.0.1", hostname(), ...everyAddress()] : [address, givenName];
	if (isEverywhere || isLoopback(address)) names.push("localhost");
	return names.map((name) => originOf(name, port));
}

export class Access {
	readonly origins: readonly string[];
	readonly #hosts: ReadonlySet<string>;
	readonly #credentials = new Set<string>();
	readonly #announce: (token: string) => void;
	#token = "";

	/** `announce` gets the first token, and a new one each time that one is spent. */
	constructor(origins: readonly string[], announce: (token: string) => void) {
		this.origins = origins;
		this.#hosts = new Set(origins.map((origin) => new URL(origin).host));
		this.#announce = announce;
	}

	issueToken(): void {
		const token = newSecret();
		this.#token = hashOf(token);
		this.#announce(token);
	}

	/** A foreign `Host` is a name that was pointed at this machine; a foreign `Origin` is another site's page. */
	isForeign(host: string | undefined, origin: string | undefined): boolean {
		return !this.#hosts.has(host?.toLowerCase() ?? "") || (origin !== undefined && !this.origins.includes(origin));
	}

	/** Spends the token, and gives a credential that lasts as long as the process. */
	exchange(token: string): string | undefined {
		if (hashOf(token) !== this.#token) return undefined;
		const credential = newSecret();
		this.#credentials.add(hashOf(credential));
		this.issueToken();
		return credential;
	}

	admits(credential: string): boolean {
		return this.#credentials.has(hashOf(credential));
	}
}
