// Imports an extension's file. TypeScript is compiled once, and the result is kept until the file changes.
import { mkdirSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { Jiti } from "jiti";
import { readUserFile } from "../config/text-file.ts";

/** The modules that an extension can import without installing them, by name. Each loads when it is first imported. */
export type SuppliedModules = Record<string, () => Promise<unknown>>;

export class ExtensionLoader {
	readonly #jiti: Jiti;

	constructor(cacheDir: string, modules: SuppliedModules) {
		// Required, not imported: an import has Node scan the whole library for the names that it exports.
		const { createJiti } = createRequire(import.meta.url)("jiti") as typeof import("jiti");
		const virtualModules = {};
		for (const [name, get] of Object.entries(modules)) Object.defineProperty(virtualModules, name, { get });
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
		const loaded = await this.#jiti.evalModule(source, { filename, async: true, forceTranspile: true });
		return (loaded as { default?: unknown } | undefined)?.default ?? loaded;
	}
}
