// AWS Signature Version 4, on Web Crypto alone: the small signing libraries load `fetch` and its `Headers`.
import type { HttpRequest } from "../call.ts";

export interface AwsIdentity {
	accessKeyId: string;
	secretAccessKey: string;
	sessionToken: string | undefined;
	region: string;
	service: string;
}

const bytesOf = (text: string): Uint8Array<ArrayBuffer> => new TextEncoder().encode(text);
const hexOf = (buffer: ArrayBuffer): string =>
	Array.from(new Uint8Array(buffer), (byte) => byte.toString(16).padStart(2, "0")).join("");
const sha256 = async (data: HttpRequest["body"] = ""): Promise<string> =>
	hexOf(await crypto.subtle.digest("SHA-256", await new Blob([data].flat()).arrayBuffer()));
const escaped = (text: string): string =>
	encodeURIComponent(text).replace(/[!'()*]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`);
const byName = ([a = ""]: string[], [b = ""]: string[]): number => (a < b ? -1 : Number(a > b));

async function hmac(key: ArrayBuffer, text: string): Promise<ArrayBuffer> {
	const secret = await crypto.subtle.importKey("raw", key, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
	return crypto.subtle.sign("HMAC", secret, bytesOf(text));
}

/** Adds the date, the session token and the signature to the request's headers. */
export async function signRequest(request: HttpRequest, identity: AwsIdentity): Promise<void> {
	const { headers } = request;
	const url = new URL(request.url);
	const time = new Date().toISOString().replace(/[-:]|\.\d+/g, "");
	headers["x-amz-date"] = time;
	if (identity.sessionToken) headers["x-amz-security-token"] = identity.sessionToken;

	const signed = Object.entries({ ...headers, host: url.host })
		.filter(([name]) => /^(host$|content-type$|x-amz)/.test(name))
		.sort(byName);
	const names = signed.map(([name]) => name).join(";");
	const query = [...url.searchParams].map((pair) => pair.map(escaped)).sort(byName);
	const canonical = [
		request.method,
		url.pathname.split("/").map(escaped).join("/"),
		query.map((pair) => pair.join("=")).join("&"),
		signed.map(([name, value]) => `${name}:${value.trim().replace(/\s+/g, " ")}\n`).join(""),
		names,
		await sha256(request.body),
	].join("\n");

	const steps = [time.slice(0, 8), identity.region, identity.service, "aws4_request"];
	const scope = steps.join("/");
	let key = bytesOf(`AWS4${identity.secretAccessKey}`).buffer;
	for (const step of steps) key = await hmac(key, step);
	const signature = hexOf(await hmac(key, ["AWS4-HMAC-SHA256", time, scope, await sha256(canonical)].join("\n")));
	const credential = `${identity.accessKeyId}/${scope}`;
	headers.authorization = `AWS4-HMAC-SHA256 Credential=${credential}, SignedHeaders=${names}, Signature=${signature}`;
}
