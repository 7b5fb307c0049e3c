import fs from "node:fs";
import { join } from "node:path";
import { Blobs } from "./blobs.ts";
import type { Index, Seen } from "./scan.ts";
import { hashOf, type Key } from "./state.ts";
import type { Store } from "./store.ts";

const SLACK_BYTES = 16 * 1024 * 1024;

/** The whole lines of a JSONL file. A line that a crash tore is cut off the file. */
function readLines<T>(path: string): T[] {
	if (!fs.existsSync(path)) return [];
	const bytes = fs.readFileSync(path);
	const end = bytes.lastIndexOf("\n") + 1;
	if (end < bytes.length) fs.truncateSync(path, end);
	return bytes
		.toString("utf8", 0, end)
		.split("\n")
		.slice(0, -1)
		.map((line) => JSON.parse(line));
}

/**
 * A copy of a working folder as it was last seen, and the journal of the run that is changing it. It
 * belongs to one process; a second one in the same folder gets a copy of its own.
 */
export class Baseline<TEvent> {
	blobs: Blobs;
	readonly #path: string;
	readonly #release: () => void;
	#index: Index | undefined;

	constructor(store: Store, root: string) {
		let claim: ReturnType<Store["claim"]>;
		for (let slot = 0; !claim; slot++) claim = store.claim(`folder-${hashOf(Buffer.from(root))}-${slot}`);
		this.#path = claim.path;
		this.#release = claim.release;
		this.blobs = new Blobs(claim.path);
	}

	get index(): Index {
		if (!this.#index) {
			this.#index = new Map();
			for (const batch of this.#read<[Key, Seen][]>("index.jsonl")) this.#apply(batch);
		}
		return this.#index;
	}

	update(found: Index): void {
		if (!found.size) return;
		fs.appendFileSync(join(this.#path, "index.jsonl"), `${JSON.stringify([...found])}\n`, { mode: 0o600 });
		this.#apply(found);
	}

	/** Starts afresh when most of the copy is old versions. Not while a run is being recorded. */
	compact(): void {
		let live = 0;
		for (const { state } of this.index.values()) live += 200 + (state.kind === "file" ? state.size : 0);
		const indexBytes = fs.statSync(join(this.#path, "index.jsonl"), { throwIfNoEntry: false })?.size ?? 0;
		if (this.blobs.size + indexBytes > 1.5 * live + SLACK_BYTES) this.reset();
	}

	reset(): void {
		this.blobs.close();
		for (const name of ["journal.jsonl", "index.jsonl", "blobs"]) fs.rmSync(join(this.#path, name), { force: true });
		this.blobs = new Blobs(this.#path);
		this.#index = new Map();
	}

	log(event: TEvent): void {
		fs.appendFileSync(join(this.#path, "journal.jsonl"), `${JSON.stringify(event)}\n`, { mode: 0o600 });
	}

	readJournal(): TEvent[] {
		return this.#read("journal.jsonl");
	}

	clearJournal(): void {
		fs.rmSync(join(this.#path, "journal.jsonl"), { force: true });
	}

	close(): void {
		this.blobs.close();
		this.#release();
	}

	#read<T>(name: string): T[] {
		try {
			return readLines(join(this.#path, name));
		} catch (error) {
			if (!(error instanceof SyntaxError)) throw error;
			this.reset();
			return [];
		}
	}

	#apply(found: Iterable<[Key, Seen]>): void {
		for (const [key, seen] of found) {
			if (seen.state.kind === "none") this.index.delete(key);
			else this.index.set(key, seen);
		}
	}
}
