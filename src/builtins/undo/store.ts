// The checkpoints on disk. docs/undo.md describes the format.
import fs from "node:fs";
import { join } from "node:path";
import { tryLock } from "../../env/node/process-lock.ts";
import { safeWrite } from "../../env/node/safe-write.ts";
import { Blobs } from "./blobs.ts";
import type { Key, State } from "./state.ts";

/** Each format has a folder of its own, so two releases never read or prune each other's files. */
export const FORMAT = 1;
const DAY_MS = 24 * 60 * 60 * 1000;

export interface StoreLimits {
	maxFileBytes: number;
	maxFiles: number;
	maxStoreBytes: number;
	keepDays: number;
}

export interface Change {
	key: Key;
	before: State;
	after: State;
	/** It was last changed while no tool ran, so it may be the user's work. */
	unsure?: boolean;
}

export interface Manifest {
	/** The real path of the working folder. */
	root: string;
	changes: Change[];
	/** What was changed, or may have been, and cannot be restored. */
	notes: string[];
}

export interface Checkpoint extends Manifest {
	blobs: Blobs;
}

export class Store {
	readonly folder: string;
	readonly limits: StoreLimits;

	constructor(dataDir: string, limits: StoreLimits) {
		this.folder = join(dataDir, "checkpoints", `v${FORMAT}`);
		this.limits = limits;
	}

	/** Takes a folder of the store for this process. Undefined if another has it. */
	claim(name: string): { path: string; release(): void } | undefined {
		const path = join(this.folder, name);
		const lock = tryLock(path);
		if (!("release" in lock)) return undefined;
		fs.mkdirSync(path, { recursive: true, mode: 0o700 });
		return { path, release: lock.release };
	}

	/** A checkpoint exists once its manifest does, which is written last. */
	save(id: string, fill: (blobs: Blobs) => Manifest): void {
		const claim = this.claim(id);
		if (!claim) throw new Error(`Another process is writing the checkpoint ${id}.`);
		const blobs = new Blobs(claim.path);
		try {
			const manifest = fill(blobs);
			blobs.sync();
			safeWrite(join(claim.path, "manifest.json"), Buffer.from(JSON.stringify(manifest)));
		} finally {
			blobs.close();
			claim.release();
		}
	}

	/** Undefined if it was pruned or is damaged. The id comes from a session file, so it is checked. */
	load(id: string): Checkpoint | undefined {
		if (!/^[\w-]+$/.test(id)) return undefined;
		const path = join(this.folder, id);
		try {
			return { ...JSON.parse(fs.readFileSync(join(path, "manifest.json"), "utf8")), blobs: new Blobs(path) };
		} catch {
			return undefined;
		}
	}

	/** Removes what a crash left half written, what is too old, and then the oldest until the rest fits. */
	prune(): void {
		const items = fs
			.readdirSync(this.folder)
			.filter((name) => !name.includes("."))
			.map((name) => measure(join(this.folder, name)))
			.sort((a, b) => a.usedAt - b.usedAt);
		let total = items.reduce((sum, { bytes }) => sum + bytes, 0);
		for (const { path, bytes, usedAt, isWhole } of items) {
			if (isWhole && total <= this.limits.maxStoreBytes && Date.now() - usedAt < this.limits.keepDays * DAY_MS)
				continue;
			const lock = tryLock(path);
			if (!("release" in lock)) continue;
			// Its writer may have finished since it was measured.
			if (isWhole || !measure(path).isWhole) fs.rmSync(path, { recursive: true, force: true });
			lock.release();
			total -= bytes;
		}
	}
}

function measure(path: string): { path: string; bytes: number; usedAt: number; isWhole: boolean } {
	const item = { path, bytes: 0, usedAt: 0, isWhole: false };
	for (const name of ["blobs", "manifest.json", "index.jsonl", "journal.jsonl"]) {
		const stats = fs.statSync(join(path, name), { throwIfNoEntry: false });
		if (!stats) continue;
		item.bytes += stats.size;
		item.usedAt = Math.max(item.usedAt, stats.mtimeMs);
		item.isWhole ||= name !== "blobs";
	}
	return item;
}
