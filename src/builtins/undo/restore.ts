// Plans and makes the changes that take a folder back, or forward, across checkpoints.
import fs from "node:fs";
import { messageOf } from "../../env/file-errors.ts";
import { codeOf } from "../../env/node/files.ts";
import { showName } from "../../tools/result.ts";
import type { Blobs } from "./blobs.ts";
import {
	diskPath,
	foldersOf,
	fromKey,
	isReachable,
	isSame,
	type Key,
	NONE,
	readState,
	type State,
	statOf,
} from "./state.ts";
import type { Change, Checkpoint, Store } from "./store.ts";

/** A state, and where its content is. */
export interface Version {
	state: State;
	blobs: Blobs;
}

export interface Step {
	key: Key;
	from: Version;
	to: Version;
	/** Someone else has, or may have, changed this path too. */
	conflict: boolean;
}

const MAX_BACKUP_BYTES = 256 * 1024 * 1024;

/** The net effect of undoing `back`, in that order, and then redoing `forward`. Sorted, so folders come first. */
export function combine(back: Checkpoint[], forward: Checkpoint[]): Step[] {
	const steps = new Map<Key, Step>();
	const add = ({ key, unsure = false }: Change, from: Version, to: Version): void => {
		const last = steps.get(key);
		const conflict = unsure || (last !== undefined && (last.conflict || !isSame(last.to.state, from.state)));
		steps.set(key, { key, from: last?.from ?? from, to, conflict });
	};
	for (const { changes, blobs } of back)
		for (const change of changes) add(change, { state: change.after, blobs }, { state: change.before, blobs });
	for (const { changes, blobs } of forward)
		for (const change of changes) add(change, { state: change.before, blobs }, { state: change.after, blobs });
	return [...steps.values()]
		.filter(({ from, to }) => !isSame(from.state, to.state))
		.sort((a, b) => (a.key < b.key ? -1 : 1));
}

function look(root: string, key: Key, keep: (bytes: Buffer) => number = () => 0): State {
	const path = diskPath(root, key);
	return readState(path, isReachable(root, key) ? statOf(path) : undefined, MAX_BACKUP_BYTES, keep);
}

/** Leaves out what is as it should be already, and marks what has been changed since. */
export function checkAgainstDisk(root: string, steps: Step[]): Step[] {
	return steps.flatMap((step) => {
		const now = look(root, step.key);
		if (isSame(now, step.to.state)) return [];
		const { state } = step.from;
		const stats = state.kind === "skipped" ? statOf(diskPath(root, step.key)) : undefined;
		const isAsLeft = isSame(now, state) || (stats && isSame(readState("", stats, 0, Number), state));
		return [{ ...step, conflict: step.conflict || !isAsLeft }];
	});
}

/**
 * Makes the steps, and gives a line for each that failed. What it replaces is first saved as the
 * checkpoint `id`, so that undoing that one reverses this.
 */
export function restore(store: Store, id: string, root: string, wanted: Step[]): string[] {
	const failures: string[] = [];
	const fail = (key: Key, why: string): void => void failures.push(`${showName(fromKey(key))} (${why})`);
	const steps: (Step & { now: State })[] = [];
	store.save(id, (blobs) => {
		const changes: Change[] = [];
		for (const step of wanted) {
			const { key, to } = step;
			const now = look(root, key, (bytes) => blobs.add(bytes));
			const bytes = to.state.kind === "file" ? to.blobs.read(to.state) : undefined;
			if (now.kind === "skipped") fail(key, now.why);
			else if (to.state.kind === "skipped") fail(key, to.state.why);
			else if (to.state.kind === "file" && !bytes) fail(key, "its saved copy is damaged");
			else {
				const after = to.state.kind === "file" && bytes ? { ...to.state, at: blobs.add(bytes) } : to.state;
				changes.push({ key, before: now, after });
				steps.push({ ...step, now });
			}
		}
		return { root, changes, notes: [] };
	});

	const failed = new Set<Key>();
	const each = (list: typeof steps, work: (step: (typeof steps)[number], path: string | Buffer) => void): void => {
		for (const step of list) {
			try {
				if (!failed.has(step.key)) work(step, diskPath(root, step.key));
			} catch (error) {
				failed.add(step.key);
				fail(step.key, codeOf(error) === "ENOTEMPTY" ? "it holds other files" : (codeOf(error) ?? messageOf(error)));
			}
		}
	};
	each(steps, ({ now }, path) => {
		if (now.kind === "folder") fs.chmodSync(path, now.mode | 0o700);
	});
	each(steps.toReversed(), ({ now, to }, path) => {
		if (now.kind === "folder" && to.state.kind !== "folder") fs.rmdirSync(path);
		else if (now.kind !== "folder" && now !== NONE && ["none", "folder"].includes(to.state.kind)) fs.unlinkSync(path);
	});
	each(steps, ({ key, to }) => create(root, key, to));
	each(steps.toReversed(), ({ to }, path) => {
		if (to.state.kind === "folder") fs.chmodSync(path, to.state.mode);
	});
	return failures;
}

/** Never writes through a link, and leaves the old content or the new. */
function create(root: string, key: Key, { state, blobs }: Version): void {
	if (state.kind === "none") return;
	const folders = foldersOf(key);
	for (const folder of state.kind === "folder" ? [...folders, key] : folders) {
		const stats = statOf(diskPath(root, folder));
		if (!stats) fs.mkdirSync(diskPath(root, folder));
		else if (!stats.isDirectory()) throw new Error("a file or link stands where its folder was");
	}
	if (state.kind === "folder") return;
	const path = diskPath(root, key);
	const parent = folders.at(-1) ?? ".";
	const temporary = diskPath(root, `${parent}/.reins-${Math.random().toString(36).slice(2)}.tmp`);
	try {
		if (state.kind === "link") fs.symlinkSync(Buffer.from(state.target, "latin1"), temporary);
		else if (state.kind === "file")
			fs.writeFileSync(temporary, blobs.read(state) as Buffer, { flag: "wx", mode: 0o600 });
		// In a container, root often works on files that are someone else's.
		const owner = process.getuid?.() === 0 ? (statOf(path) ?? statOf(diskPath(root, parent))) : undefined;
		if (owner?.uid) fs.lchownSync(temporary, owner.uid, owner.gid);
		if (state.kind === "file") fs.chmodSync(temporary, state.mode);
		fs.renameSync(temporary, path);
	} catch (error) {
		fs.rmSync(temporary, { force: true });
		throw error;
	}
}
