// Imports an extension's file. TypeScript is compiled once, and the result is kept until the file changes.
import { mkdirSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { Jiti } from "jiti";
import { readUserFile } from "../config/text-file.ts";

/** The modules that an extension can import without installing them, by name. Each loads when it is first imported. */
export type SuppliedModules = Record<string, () => Promise<object>>;

export class ExtensionLoader {
	readonly #jiti: Jiti;
	readonly #modules: SuppliedModules;
	readonly #loaded = new Map<string, object>();

	constructor(cacheDir: string, modules: SuppliedModules) {
		// Required, not imported: an import has Node scan the whole library for the names that it exports.
		const { createJiti } = createRequire(import.meta.url)("jiti") as typeof import("jiti");
		const virtualModules = {};
		this.#modules = modules;
		for (const [name, load] of Object.entries(modules))
			Object.defineProperty(virtualModules, name, { get: () => this.#loaded.get(name) ?? load() });
		const folder = join(cacheDir, "extensions");
		let fsCache: string | false = folder;
		try {
			mkdirSync(folder, { recursive: true, mode: 0o700 });
		} catch {
			fsCache = false;
		}
		this.#jiti = createJiti(import.meta.url, { virtualModules, fsCache, moduleCache: false });
	}

	/** Plain JavaScript is compiled too: Node's own loader knows no supplied module, and could not reload the file. */
	async defaultExportOf(filename: string): Promise<unknown> {
		const source = readUserFile(filename);
		if (source === undefined) throw new Error("There is no such file.");
		// `require` cannot wait for a module, and the file that it names may use it too.
		if (/\brequire\(\s*["'](?!node:)/.test(source))
			for (const [name, load] of Object.entries(this.#modules)) this.#loaded.set(name, await load());
		const loaded = await this.#jiti.evalModule(source, { filename, async: true, forceTranspile: true });
		return (loaded as { default?: unknown } | undefined)?.default ?? loaded;
	}
}
