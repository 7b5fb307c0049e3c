// Looks at every path of a folder, and copies the files that differ from the last look.
import fs from "node:fs";
import { homedir } from "node:os";
import { canonical } from "../../env/node/files.ts";
import { NodeExecutionEnv } from "../../env/node/node-env.ts";
import type { Rules } from "../../env/walk.ts";
import type { Blobs } from "./blobs.ts";
import { diskPath, fromKey, type Key, NONE, readState, type State, stampOf, statOf } from "./state.ts";
import type { StoreLimits } from "./store.ts";

/** While a path has this `stamp`, it need not be read again. */
export type Seen = { state: State; stamp: string };
export type Index = Map<Key, Seen>;

export interface ScanRequest {
	root: string;
	index: Index;
	blobs: Blobs;
	limits: StoreLimits;
	/** Real paths to leave out: the agent's own data. */
	exclude: string[];
	/** What the index knows stays ignored, or not, whatever has since become of `.gitignore`. */
	keepVerdicts: boolean;
	signal?: AbortSignal;
}

/** The folder is past a limit. */
export class TooLarge extends Error {}

const ALWAYS_IGNORED = "node_modules/\n.venv/\n__pycache__/";
/** File times can be this coarse, so a file that is younger may change again and keep its stamp. */
const RACY_MS = 2000;
const SLICE_MS = 2;

/** Gives a promise when the work has held the thread for long enough. */
function pacer(signal?: AbortSignal): () => Promise<void> | undefined {
	let due = performance.now() + SLICE_MS;
	const pause = async (): Promise<void> => {
		await new Promise(setImmediate);
		signal?.throwIfAborted();
		due = performance.now() + SLICE_MS;
	};
	return () => (performance.now() > due ? pause() : undefined);
}

/** The paths that differ from the index, each as it is now. */
export async function scan(request: ScanRequest): Promise<Index> {
	const { root, index, blobs, limits, signal } = request;
	if (root === "/" || root === canonical(homedir())) throw new TooLarge("this is a home or root folder");
	const found: Index = new Map();
	const pace = pacer(signal);
	// Nothing is copied until the whole folder is known to fit.
	for (const [key, stats] of await walk(request, found)) {
		const old = index.get(key);
		const keep = (bytes: Buffer, hash: string): number =>
			old?.state.kind === "file" && old.state.hash === hash ? old.state.at : blobs.add(bytes);
		const stamp = Date.now() - stats.ctimeMs < RACY_MS ? "" : stampOf(stats);
		found.set(key, { state: readState(diskPath(root, key), stats, limits.maxFileBytes, keep), stamp });
		const pause = pace();
		if (pause) await pause;
	}
	return found;
}

/** Puts what is gone or ignored into `found`, and gives what has to be read. */
async function walk(request: ScanRequest, found: Index): Promise<[Key, fs.Stats][]> {
	const { root, index, limits, exclude, keepVerdicts, signal } = request;
	const { compileRules, foldersAbove, isIgnored, rulesIn } = await import("../../env/walk.ts");
	const env = new NodeExecutionEnv({ cwd: root });
	const { folders, inGit } = await foldersAbove(env, root);
	const outer: Rules[] = [];
	for (const folder of inGit ? folders : []) outer.push(...(await rulesIn(env, folder)));
	if (inGit) outer.push(...(await rulesIn(env, folders.at(-1) ?? root, ".git/info/exclude")));
	const inherited = [...outer.filter((rules) => !isIgnored([rules], `${root}/`)), compileRules(root, ALWAYS_IGNORED)];

	const pace = pacer(signal);
	const present = new Set<Key>();
	const unread: [Key, fs.Stats][] = [];
	const skip = (key: Key, why: "ignored" | "unreadable", stats: fs.Stats): void => {
		const stamp = stampOf(stats);
		const old = index.get(key)?.state;
		if (old?.kind !== "skipped" || old.why !== why || old.stamp !== stamp)
			found.set(key, { state: { kind: "skipped", why, stamp }, stamp: "" });
	};
	let bytes = 0;
	const queue = [{ prefix: "", names: fs.readdirSync(root, "latin1"), inherited }];
	for (let next = queue.pop(); next; next = queue.pop()) {
		const { prefix, names } = next;
		const own = names.includes(".gitignore") ? await rulesIn(env, `${root}/${fromKey(prefix)}`.slice(0, -1)) : [];
		const rules = [...own, ...next.inherited];
		for (const name of names) {
			const key = prefix + name;
			const path = `${root}/${fromKey(key)}`;
			const stats = name === ".git" || exclude.includes(path) ? undefined : statOf(diskPath(root, key));
			if (!stats) continue;
			if (present.add(key).size > limits.maxFiles)
				throw new TooLarge(`this folder has over ${limits.maxFiles} files (undo.maxFiles)`);
			const old = index.get(key);
			const wasIgnored = old?.state.kind === "skipped" && old.state.why === "ignored";
			if (keepVerdicts && old ? wasIgnored : isIgnored(rules, stats.isDirectory() ? `${path}/` : path)) {
				skip(key, "ignored", stats);
			} else if (stats.isDirectory()) {
				const inside = listOrFail(diskPath(root, key));
				if (!inside) skip(key, "unreadable", stats);
				else queue.push({ prefix: `${key}/`, names: inside, inherited: rules });
				if (inside && (old?.state.kind !== "folder" || old.state.mode !== (stats.mode & 0o7777)))
					unread.push([key, stats]);
			} else {
				const isOversized = stats.size > limits.maxFileBytes;
				if (!isOversized) bytes += stats.size;
				if (bytes > limits.maxStoreBytes / 2)
					throw new TooLarge("this folder would fill over half of the store (undo.maxStoreMiB)");
				// The limit may have been raised since a file was skipped.
				if (old?.stamp !== stampOf(stats) || (old.state.kind === "skipped" && !isOversized)) unread.push([key, stats]);
			}
			const pause = pace();
			if (pause) await pause;
		}
	}
	for (const key of index.keys()) if (!present.has(key)) found.set(key, { state: NONE, stamp: "" });
	return unread;
}

function listOrFail(path: string | Buffer): string[] | undefined {
	try {
		const names = fs.readdirSync(path, "latin1");
		fs.accessSync(path, fs.constants.X_OK);
		return names;
	} catch {
		return undefined;
	}
}
