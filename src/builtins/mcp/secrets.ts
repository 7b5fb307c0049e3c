// The values that a server is given, and keeping the secret ones out of what is shown or told to the model.
import { ConfigValues } from "../../config/auth/config-value.ts";
import type { ServerConfig } from "./config.ts";

/** A shorter text would be found by chance. */
const SHORTEST = 6;

export class Secrets {
	readonly #values = new ConfigValues();
	readonly #known = new Set<string>();

	readonly hide = (secret: string): void => {
		for (const part of [secret, secret.replace(/^(bearer|basic|token) +/i, "")])
			if (part.length >= SHORTEST) this.#known.add(part);
	};

	readonly resolve = async (value: string, what: string): Promise<string> => {
		const resolved = await this.#values.resolve(value, process.env, what, 0);
		this.hide(resolved);
		return resolved;
	};

	redact(text: string): string {
		return [...this.#known].reduce((rest, secret) => rest.replaceAll(secret, "[hidden]"), text);
	}

	async headersOf({ headers = {}, url = "" }: ServerConfig): Promise<Record<string, string>> {
		const { password, searchParams } = new URL(url);
		for (const secret of [password, ...searchParams.values()]) this.hide(secret);
		const resolved: Record<string, string> = {};
		for (const [name, value] of Object.entries(headers))
			resolved[name] = await this.resolve(String(value), `the header ${name}`);
		return resolved;
	}

	async variablesOf({ env = {} }: ServerConfig): Promise<Record<string, string>> {
		const resolved: Record<string, string> = {};
		for (const [name, given] of Object.entries(env)) {
			const value = await this.#values.expand(String(given), process.env, `the variable ${name}`, 0);
			if (/key|token|secret|pass|auth|cred|dsn|_ur[il]$/i.test(name) || /^!/.test(String(given))) this.hide(value);
			resolved[name] = value;
		}
		return resolved;
	}
}
