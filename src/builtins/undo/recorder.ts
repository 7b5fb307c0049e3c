// Turns what a run does into a checkpoint.
//
// A tool that names its file has just that file copied, and waits for nothing else. A command may change
// anything, so it waits for a scan of the folder, and a second scan at the end finds what it did. All that
// is known of the run is in a journal on disk, so the next process finishes the checkpoint of one that died.
import { relative } from "node:path";
import { canonical } from "../../env/node/files.ts";
import { showName } from "../../tools/result.ts";
import { Baseline } from "./baseline.ts";
import type { Blobs } from "./blobs.ts";
import { type Index, scan, TooLarge } from "./scan.ts";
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
	toKey,
} from "./state.ts";
import type { Change, Manifest, Store } from "./store.ts";

type JournalEvent =
	| { type: "begin"; id: string }
	/** The state of a path before a tool that named it. */
	| { type: "named"; key: Key; state: State }
	/** From here on, the index is the folder as it was before the first command. */
	| { type: "scanned"; since: number }
	| { type: "busy" | "idle"; time: number }
	| { type: "note"; text: string };

/** The clock that stamps files lags the one that we read. */
const CLOCK_SLACK_MS = 20;
const COMMANDS_NOTE = "whatever commands did outside this folder, in .git or in ignored folders";

export class Recorder {
	readonly root: string;
	readonly #store: Store;
	readonly #exclude: string[];
	readonly #baseline: Baseline<JournalEvent>;
	/** Scans and the closing of checkpoints take turns. */
	#queue: Promise<unknown> = Promise.resolve();
	#closing: Promise<unknown> = Promise.resolve();
	#snapshot: { problem: Promise<string | undefined>; stop: AbortController; since: number } | undefined;
	#run: { named: Set<Key>; scanned: boolean; busy: boolean } | undefined;

	constructor(store: Store, cwd: string, exclude: string[] = []) {
		this.root = canonical(cwd);
		this.#store = store;
		this.#exclude = [store.folder, ...exclude].map(canonical);
		this.#baseline = new Baseline(store, this.root);
		this.finish().catch(() => {});
	}

	/** Starts the scan that a command will need. Resolves with the reason if there can be none. */
	prepare(): Promise<string | undefined> {
		if (!this.#snapshot) {
			const stop = new AbortController();
			const work = this.#inTurn(async () => {
				if (!this.#run) this.#baseline.compact();
				this.#baseline.update(await this.#scan(false, stop.signal));
			});
			const problem = work.then(() => undefined).catch((error: Error) => error.message);
			this.#snapshot = { stop, problem, since: Date.now() };
		}
		return this.#snapshot.problem;
	}

	/** Before a tool changes one file, given by its real path. `id` names the checkpoint, if this opens one. */
	async beforeFile(id: string, path: string): Promise<void> {
		const run = await this.#begin(id);
		const inside = relative(this.root, path);
		if (/^\.\.(\/|$)/.test(inside)) return this.note(`${showName(path)} (outside this folder)`);
		const { blobs } = this.#baseline;
		for (const key of inside ? [...foldersOf(toKey(inside)), toKey(inside)] : []) {
			if (run.named.has(key)) continue;
			run.named.add(key);
			this.#baseline.log({ type: "named", key, state: this.#look(key, blobs) });
		}
		this.#setBusy(true);
	}

	/** Before a tool that may change anything. Resolves with the reason if its changes cannot be recorded. */
	async beforeCommand(id: string): Promise<string | undefined> {
		const run = await this.#begin(id);
		const problem = await this.prepare();
		if (this.#run !== run) return undefined;
		if (!run.scanned) {
			run.scanned = true;
			if (!problem) this.#baseline.log({ type: "scanned", since: this.#snapshot?.since ?? 0 });
			this.note(problem ? `whatever commands changed: ${problem}` : COMMANDS_NOTE);
		}
		this.#setBusy(true);
		return problem;
	}

	/** When no tool is running any more. */
	afterTools(): void {
		this.#setBusy(false);
	}

	note(text: string): void {
		this.#baseline.log({ type: "note", text });
	}

	/** Closes the open checkpoint, if there is one, and gives its changes. */
	finish(): Promise<Change[]> {
		this.#setBusy(false);
		this.#snapshot?.stop.abort();
		this.#snapshot = undefined;
		const closed = this.#inTurn(() => this.#close());
		this.#closing = closed.catch(() => {});
		this.#run = undefined;
		return closed;
	}

	async close(): Promise<void> {
		await this.finish().finally(() => this.#baseline.close());
	}

	async #begin(id: string): Promise<{ named: Set<Key>; scanned: boolean }> {
		await this.#closing;
		if (!this.#run) {
			this.#baseline.log({ type: "begin", id });
			this.#run = { named: new Set(), scanned: false, busy: false };
		}
		return this.#run;
	}

	#setBusy(busy: boolean): void {
		if (!this.#run || this.#run.busy === busy) return;
		this.#run.busy = busy;
		this.#baseline.log({ type: busy ? "busy" : "idle", time: Date.now() });
	}

	#inTurn<T>(work: () => Promise<T>): Promise<T> {
		const result = this.#queue.then(work);
		this.#queue = result.catch(() => {});
		return result;
	}

	#scan(keepVerdicts: boolean, signal?: AbortSignal): Promise<Index> {
		const { index, blobs } = this.#baseline;
		const { limits } = this.#store;
		return scan({ root: this.root, index, blobs, limits, exclude: this.#exclude, keepVerdicts, signal });
	}

	#look(key: Key, blobs: Blobs): State {
		const path = diskPath(this.root, key);
		const stats = isReachable(this.root, key) ? statOf(path) : undefined;
		return readState(path, stats, this.#store.limits.maxFileBytes, (bytes) => blobs.add(bytes));
	}

	async #close(): Promise<Change[]> {
		const journal = this.#baseline.readJournal();
		const [first] = journal;
		const kept = this.#baseline.blobs;
		let found: Index = new Map();
		let changes: Change[];
		try {
			if (first?.type !== "begin") return [];
			const notes = journal.flatMap((event) => (event.type === "note" ? [event.text] : []));
			try {
				if (journal.some(({ type }) => type === "scanned")) found = await this.#scan(true);
			} catch (error) {
				if (!(error instanceof TooLarge)) throw error;
				notes.push(`whatever commands changed: ${error.message}`);
			}
			changes = this.#changes(journal, found);
			this.#store.save(first.id, (blobs) => this.#manifest(changes, notes, blobs));
		} finally {
			this.#baseline.clearJournal();
		}
		// A damaged baseline was emptied, and must not learn of content that it no longer has.
		if (this.#baseline.blobs === kept) this.#baseline.update(found);
		this.#store.prune();
		return changes;
	}

	#changes(journal: JournalEvent[], found: Index): Change[] {
		const changes = new Map<Key, Change>();
		const seen = (key: Key): State => this.#baseline.index.get(key)?.state ?? NONE;
		const isHidden = (key: Key): boolean =>
			foldersOf(key).some((folder) => (found.get(folder)?.state ?? seen(folder)).kind === "skipped");
		for (const [key, { state }] of found)
			if (!isHidden(key)) changes.set(key, { key, before: seen(key), after: state });
		let scanned = false;
		for (const event of journal) {
			scanned ||= event.type === "scanned";
			if (event.type !== "named") continue;
			const { key, state } = event;
			// After a command, only the scan knows how the run found a path, if it looked there.
			const isCovered =
				scanned &&
				![...foldersOf(key), key].some(
					(each) =>
						/(^|\/)\.git$/.test(each) || [seen(each), found.get(each)?.state].some((s) => s?.kind === "skipped"),
				);
			changes.set(key, { key, before: isCovered ? seen(key) : state, after: this.#look(key, this.#baseline.blobs) });
		}
		const spans = journal.flatMap((event) => ("time" in event ? [event.time] : []));
		const since = journal.find((event) => event.type === "scanned")?.since ?? 0;
		// A file that is older than the scan has only moved with its folder.
		const isByTool = (time: number): boolean =>
			time <= since + 1 ||
			spans.some((from, i) => i % 2 === 0 && time > from - CLOCK_SLACK_MS && time < (spans[i + 1] ?? 0) + 1);
		return [...changes.values()]
			.filter(({ before, after }) => !isSame(before, after))
			.map((change) => {
				const isFile = change.after.kind === "file" || change.after.kind === "link";
				const time = isFile ? statOf(diskPath(this.root, change.key))?.ctimeMs : undefined;
				return time === undefined || isByTool(time) ? change : { ...change, unsure: true };
			});
	}

	/** A checkpoint gets copies of its own, so that it and the baseline can be pruned apart. */
	#manifest(all: Change[], notes: string[], blobs: Blobs): Manifest {
		let isDamaged = false;
		const copy = (state: State): State => {
			if (state.kind !== "file") return state;
			const bytes = this.#baseline.blobs.read(state);
			isDamaged ||= !bytes;
			return bytes ? { ...state, at: blobs.add(bytes) } : { kind: "skipped", why: "unreadable", stamp: "" };
		};
		const changes: Change[] = [];
		for (const change of all) {
			const before = copy(change.before);
			const after = copy(change.after);
			// A file that only grew too large can still get its old content back.
			const lost = before.kind === "skipped" || before.kind === "none" ? [before, after] : [];
			const skipped = lost.find((state) => state.kind === "skipped");
			if (skipped) notes.push(`${showName(fromKey(change.key))} (${skipped.why})`);
			else changes.push({ ...change, before, after });
		}
		if (isDamaged) this.#baseline.reset();
		return { root: this.root, changes, notes: [...new Set(notes)] };
	}
}
