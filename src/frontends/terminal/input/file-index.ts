import type { FileSystem } from "../../../env/env.ts";
import { fuzzyScore } from "../../../tui/fuzzy.ts";

const MAX_FILES = 1_000_000;
const MAX_RESULTS = 50;
/** How many paths are searched before keys and frames get their turn. */
const SLICE = 10_000;
/** How long a search waits for the listing before it makes do with the part that is there. */
const PATIENCE_MS = 1500;
const STALE_MS = 30_000;

interface Listing {
	/** Files, and folders with a `/` at the end. */
	paths: string[];
	lowerCase: string[];
	ready: Promise<unknown>;
	startedAt: number;
}

/** A file's name counts for more than its folders, and a short path for more than a long one. */
function scoreOf(query: string, path: string): number | undefined {
	const inPath = fuzzyScore(query, path);
	if (inPath === undefined) return undefined;
	const inName = fuzzyScore(query, path.slice(path.lastIndexOf("/", path.length - 2) + 1));
	return Math.min(inPath + 15, inName ?? Infinity) + path.length / 100;
}

/** The files of the working folder that are not ignored, listed when they are first searched. */
export class FileIndex {
	readonly #fs: FileSystem;
	#listing: Listing | undefined;
	/** A longer query can only match among the matches of its start. */
	#last: { query: string; matches: number[]; searched: number } | undefined;

	constructor(fs: FileSystem) {
		this.#fs = fs;
	}

	/** Call it when files may have come or gone. */
	forget(): void {
		this.#listing = this.#last = undefined;
	}

	async search(text: string, signal: AbortSignal): Promise<string[]> {
		const query = text.toLowerCase();
		if (!query && this.#listing && Date.now() - this.#listing.startedAt > STALE_MS) this.forget();
		this.#listing ??= this.#list();
		const listing = this.#listing;
		await listing.ready;
		const { paths, lowerCase } = listing;
		const searched = paths.length;
		const narrowed =
			this.#last?.searched === searched && query.startsWith(this.#last.query) ? this.#last.matches : undefined;
		const matches: number[] = [];
		let best: { index: number; score: number }[] = [];
		let worstKept = Infinity;
		const trim = (): void => {
			best = best.sort((a, b) => a.score - b.score).slice(0, MAX_RESULTS);
			worstKept = best[MAX_RESULTS - 1]?.score ?? Infinity;
		};
		for (let i = 0; i < (narrowed?.length ?? searched); i++) {
			if (i % SLICE === SLICE - 1) await new Promise((resume) => setImmediate(resume));
			if (signal.aborted) return [];
			const index = narrowed?.[i] ?? i;
			const score = scoreOf(query, lowerCase[index] as string);
			if (score === undefined) continue;
			matches.push(index);
			if (score < worstKept && best.push({ index, score }) > 4 * MAX_RESULTS) trim();
		}
		trim();
		if (listing === this.#listing) this.#last = { query, matches, searched };
		return best.map(({ index }) => paths[index] as string);
	}

	#list(): Listing {
		const [paths, lowerCase]: [string[], string[]] = [[], []];
		const folders = new Set([""]);
		const add = (path: string): void => {
			const folder = path.slice(0, path.lastIndexOf("/", path.length - 2) + 1);
			if (!folders.has(folder)) {
				folders.add(folder);
				add(folder);
			}
			paths.push(path);
			lowerCase.push(path.toLowerCase());
		};
		const walked = this.#fs.walkFiles(".", (path) => {
			add(path);
			return paths.length < MAX_FILES;
		});
		const ready = Promise.race([walked, new Promise((enough) => setTimeout(enough, PATIENCE_MS).unref())]);
		return { paths, lowerCase, ready, startedAt: Date.now() };
	}
}
