// What the tools of one env share: whose turn it is to change a file, and which version the model last saw.
import type { FileInfo, FileSystem } from "../env/env.ts";

interface FileState {
	/** Paths are looked up one at a time, so that changes run in the order of their calls. */
	lookups: Promise<unknown>;
	queues: Map<string, Promise<unknown>>;
	seen: Map<string, string>;
}

const states = new WeakMap<FileSystem, FileState>();

function stateOf(fs: FileSystem): FileState {
	const state = states.get(fs) ?? { lookups: Promise.resolve(), queues: new Map(), seen: new Map() };
	states.set(fs, state);
	return state;
}

/** Runs `work` when earlier work on the same file, by whatever name, is done. Other files do not wait. */
export async function withFileMutationQueue<T>(
	fs: FileSystem,
	path: string,
	work: (canonicalPath: string) => Promise<T>,
): Promise<T> {
	const state = stateOf(fs);
	const lookup = state.lookups.then(() => fs.canonicalPath(path));
	state.lookups = lookup.catch(() => {});
	const canonical = await lookup;
	const key = canonical.ok ? canonical.value : path;
	const result = (state.queues.get(key) ?? Promise.resolve()).then(() => work(key));
	const turn = result.catch(() => {});
	state.queues.set(key, turn);
	try {
		return await result;
	} finally {
		if (state.queues.get(key) === turn) state.queues.delete(key);
	}
}

export function markSeen(fs: FileSystem, info: FileInfo): void {
	stateOf(fs).seen.set(info.path, info.version);
}

/** After the model's own change. */
export async function markWritten(fs: FileSystem, path: string): Promise<void> {
	const info = await fs.fileInfo(path);
	if (info.ok) markSeen(fs, info.value);
}

export function changedSinceSeen(fs: FileSystem, info: FileInfo): boolean {
	return (stateOf(fs).seen.get(info.path) ?? info.version) !== info.version;
}
