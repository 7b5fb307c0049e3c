// Imports an extension's file. TypeScript is compiled once, and the result is kept until the file changes.
import { mkdirSync, readFileSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { dirname, join } from "node:path";
import { runInThisContext } from "node:vm";
import type { Jiti } from "jiti";
import { shortName } from "../config/folders.ts";
import { replaceFile } from "../config/json-file.ts";
import { readUserFile } from "../config/text-file.ts";

/**
 * The modules that an extension can import without installing them, by name. Each loads when it is first imported.
 * Where it is known which `names` are wanted, the module may leave the others out.
 */
export type SuppliedModules = Record<string, (names?: readonly string[]) => Promise<object>>;

const IMPORT = /\bjitiImport\("([^"]+)"\)/g;
const NAMED_IMPORT = /\bimport\s+(?:type\s+)?\{([^}]*)\}\s*from\s*["']([^"']+)["']/g;

/** Undefined if the file names the module in any other way than `import { … } from`. */
function namesTakenFrom(module: string, source: string): string[] | undefined {
	const lists = [...source.matchAll(NAMED_IMPORT)].filter((match) => match[2] === module);
	const mentions = source.split(/["'`]/).filter((text) => text === module);
	return lists.length === mentions.length ? lists.flatMap((match) => match[1]?.match(/[\w$]+/g) ?? []) : undefined;
}

export class ExtensionLoader {
	readonly #folder: string;
	readonly #modules: SuppliedModules;
	readonly #loaded = new Map<string, object>();
	#compiler: Jiti | undefined;

	constructor(cacheDir: string, modules: SuppliedModules) {
		this.#folder = join(cacheDir, "extensions");
		this.#modules = modules;
	}

	/** Plain JavaScript is compiled too: Node's own loader knows no supplied module, and could not reload the file. */
	async defaultExportOf(filename: string): Promise<unknown> {
		const source = readUserFile(filename);
		if (source === undefined) throw new Error("There is no such file.");
		const kept = this.#keptCode(filename, source);
		const loaded = await (kept === undefined
			? this.#compileAndRun(filename, source)
			: this.#run(filename, source, kept));
		return (loaded as { default?: unknown } | undefined)?.default ?? loaded;
	}

	async #supplied(name: string, names?: string[]): Promise<object> {
		const module =
			this.#loaded.get(name) ?? (await this.#modules[name]?.(names)) ?? process.getBuiltinModule(name) ?? {};
		// Compiled code takes a module without this mark for its own default export.
		const marked =
			isBuiltin(name) || "__esModule" in module ? module : { __esModule: true, default: module, ...module };
		if (!names) this.#loaded.set(name, marked);
		return marked;
	}

	get #jiti(): Jiti {
		if (this.#compiler) return this.#compiler;
		// Required, not imported: an import has Node scan the whole library for the names that it exports.
		const { createJiti } = createRequire(import.meta.url)("jiti") as typeof import("jiti");
		const virtualModules = {};
		for (const name of Object.keys(this.#modules))
			Object.defineProperty(virtualModules, name, { get: () => this.#loaded.get(name) ?? this.#supplied(name) });
		let fsCache: string | false = this.#folder;
		try {
			mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
		} catch {
			fsCache = false;
		}
		this.#compiler = createJiti(import.meta.url, { virtualModules, fsCache, moduleCache: false });
		return this.#compiler;
	}

	async #compileAndRun(filename: string, source: string): Promise<unknown> {
		// `require` cannot wait for a module, and the file that it names may use one too.
		if (/\brequire\(\s*["'](?!node:)/.test(source))
			for (const name of Object.keys(this.#modules)) await this.#supplied(name);
		const loaded = await this.#jiti.evalModule(source, { filename, async: true, forceTranspile: true });
		this.#keep(
			filename,
			source,
			this.#jiti.transform({ filename, source, ts: /\.[cm]?ts$/.test(filename), async: true }),
		);
		return loaded;
	}

	// jiti takes as long to load as five small extensions. So a file that imports only what Reins and Node supply is
	// kept in compiled form, and next time runs without it.

	#keep(filename: string, source: string, code: string): void {
		const isAtHand = (name: string): boolean => isBuiltin(name) || Object.hasOwn(this.#modules, name);
		const rest = code.replace(IMPORT, (call, name) => (isAtHand(name) ? "" : call));
		if (/\b(jiti\w+|require)\b|\bimport\s*[.(]/.test(rest)) return;
		try {
			replaceFile(this.#keptAt(filename), JSON.stringify({ filename, source, code }), 0o600);
		} catch {
			// A cache that cannot be written only costs time.
		}
	}

	#keptCode(filename: string, source: string): string | undefined {
		try {
			const kept = JSON.parse(readFileSync(this.#keptAt(filename), "utf8"));
			return kept.filename === filename && kept.source === source ? kept.code : undefined;
		} catch {
			return undefined;
		}
	}

	#keptAt(filename: string): string {
		return join(this.#folder, `${shortName(filename)}.json`);
	}

	async #run(filename: string, source: string, code: string): Promise<unknown> {
		const module = { exports: {} };
		const wrapped = `(async function (exports, module, __filename, __dirname, jitiImport) { ${code}\n})`;
		const start = runInThisContext(wrapped, { filename });
		await start(module.exports, module, filename, dirname(filename), (name: string) =>
			this.#supplied(name, namesTakenFrom(name, source)),
		);
		return module.exports;
	}
}
