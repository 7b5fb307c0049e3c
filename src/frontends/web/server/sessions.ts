// The sessions of the server's folder. One is opened when it is needed, and closed when it has been idle for a while.
import { messageOf } from "../../../ai/failure.ts";
import { scanLines } from "../../../log/node/lines.ts";
import type { SessionInfo } from "../../../log/storage.ts";
import type { AgentSessionRuntime } from "../../../session/runtime.ts";
import { tell } from "../../output.ts";
import { mentioning, type SessionRow } from "../backend.ts";
import type { Follower } from "../feed.ts";
import { LiveSession } from "./live-session.ts";

export interface SessionSource {
	list(): Promise<SessionInfo[]>;
	/** `path` is that of the session's file, if it has one. */
	open(id: string, path: string | undefined): Promise<AgentSessionRuntime>;
	idleMs: number;
}

/** It outlasts the open session, so that its pages hear when a command opens that again. */
interface Slot {
	id: string;
	followers: Set<Follower>;
	live?: LiveSession;
	/** Opening or closing. */
	change?: Promise<unknown>;
}

const SWEEP_MS = 1000;
/** With more than this open, one that no page follows is closed as soon as it is idle. */
const MANY = 32;

function mentions(path: string, test: (line: string) => boolean): boolean {
	let found = false;
	scanLines(path, ({ bytes, start, end }) => {
		found = test(bytes.toString("utf8", start, end));
		return !found;
	});
	return found;
}

export class Sessions {
	readonly #source: SessionSource;
	readonly #slots = new Set<Slot>();

	constructor(source: SessionSource) {
		this.#source = source;
		setInterval(() => this.#sweep(), SWEEP_MS).unref();
	}

	async list(query = ""): Promise<SessionRow[]> {
		const rows: SessionRow[] = [];
		for (const { id, path, name, firstMessage, modified } of await this.#source.list()) {
			// A search reads every file, and runs go on between two of them.
			if (query) await new Promise(setImmediate);
			if (query && !id.startsWith(query) && !mentions(path, mentioning(query))) continue;
			const state = this.#find(id)?.live?.state ?? "idle";
			rows.push({ id, title: name ?? firstMessage, modified: modified.getTime(), state });
		}
		return rows;
	}

	/** Returns the function that ends the following. */
	follow(id: string, follower: Follower): Promise<() => void> {
		return this.use(id, ({ feed }, { followers }) => {
			follower(feed.snapshot());
			followers.add(follower);
			return () => void followers.delete(follower);
		});
	}

	/** Opens the session if need be. `work` starts while it is certain to be open. */
	async use<T>(id: string, work: (live: LiveSession, slot: Slot) => T | Promise<T>): Promise<T> {
		for (;;) {
			const slot = this.#find(id) ?? { id, followers: new Set() };
			this.#slots.add(slot);
			if (slot.live && !slot.change) {
				slot.live.lastActive = Date.now();
				return work(slot.live, slot);
			}
			await (slot.change ?? this.#change(slot, this.#open(slot)));
		}
	}

	#find(id: string): Slot | undefined {
		const slots = [...this.#slots].filter((slot) => slot.id === id);
		return slots.find(({ live }) => live) ?? slots[0];
	}

	#change(slot: Slot, work: Promise<void>): Promise<unknown> {
		slot.change = work.finally(() => {
			slot.change = undefined;
		});
		return slot.change;
	}

	async #open(slot: Slot): Promise<void> {
		const saved = (await this.#source.list()).find(({ id }) => id === slot.id);
		slot.live = new LiveSession(await this.#source.open(slot.id, saved?.path), (id) => {
			slot.id = id;
			return slot.followers;
		});
	}

	#sweep(): void {
		const isCrowded = this.#slots.size > MANY;
		for (const slot of this.#slots) {
			const { live, followers, change } = slot;
			if (!live && !change && !followers.size) this.#slots.delete(slot);
			if (!live || change) continue;
			if (live.isInUse) live.lastActive = Date.now();
			// A session with no message has no file to free, and would forget the model that was picked.
			if (followers.size && !live.runtime.session.messages.length) continue;
			const patience = isCrowded && !followers.size ? SWEEP_MS : this.#source.idleMs;
			if (live.isInUse || Date.now() - live.lastActive < patience) continue;
			slot.live = undefined;
			void this.#change(
				slot,
				live.close().catch((error) => tell(`Warning: ${messageOf(error)}`)),
			);
		}
	}
}
