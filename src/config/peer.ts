import { ConfigError } from "./errors.ts";

/** Loads optional packages. Without them the error is the line that installs them. `feature` is its subject. */
export async function peer<T>(feature: string, packages: string, load: () => Promise<T>): Promise<T> {
	try {
		return await load();
	} catch (error) {
		if (!/^(ERR_)?MODULE_NOT_FOUND$/.test((error as NodeJS.ErrnoException).code ?? "")) throw error;
		throw new ConfigError(`${feature} needs more beside Reins. Install it with: npm install -g ${packages}`);
	}
}
