// Sessions that run in this browser, each on an `AgentHarness` that the page's author sets up.
import { deferred } from "../../../agent/waiting.ts";
import { messageOf } from "../../../ai/failure.ts";
import { textOf } from "../../../ai/messages.ts";
import { clampThinkingLevel, getSupportedThinkingLevels, type Model } from "../../../ai/model.ts";
import type { FileSystem } from "../../../env/env.ts";
import type { AgentHarness } from "../../../harness/harness.ts";
import { estimateOverhead, measureContext } from "../../../harness/tokens.ts";
import { SessionManager } from "../../../log/session-manager.ts";
import { eventTranslator, userTexts } from "../../../session/events.ts";
import { branchPage, turnsOf } from "../../log-views.ts";
import { outlineOf } from "../../outline.ts";
import { type Backend, mentioning, type PageCommand, type SessionRow } from "../backend.ts";
import { Feed, type Follower } from "../feed.ts";
import { previewOf } from "../preview.ts";
import type { Status } from "../view.ts";
import { IndexedDbStorage } from "./indexeddb-storage.ts";

export interface HarnessOptions {
	/** Called for each session that is opened. Pass `session` on to the harness. */
	createHarness(session: SessionManager): AgentHarness;
	/** What the model picker offers. */
	models?: readonly Model[];
	/** Where previews are read from. */
	env?: FileSystem;
	/** The name of the IndexedDB database. Default: `reins`. */
	database?: string;
}

function statusOf(harness: AgentHarness): Status {
	const { session: log, phase } = harness;
	const model = harness.getModel();
	const { tokens } = measureContext(log.projection.items, estimateOverhead("", harness.getActiveTools()));
	return {
		id: log.getSessionId(),
		name: log.getSessionName(),
		model: model && { provider: model.provider, id: model.id },
		thinkingLevel: model ? clampThinkingLevel(model, harness.getThinkingLevel()) : "off",
		thinkingLevels: model ? getSupportedThinkingLevels(model) : [],
		activity: phase === "idle" ? phase : phase === "turn" || phase === "retry" ? "running" : "compacting",
		canResume: phase === "idle" && harness.canResume(),
		canUndo: false,
		steering: userTexts(harness.getQueued("steer")),
		followUp: userTexts(harness.getQueued("followUp")),
		context: model && { tokens, contextWindow: model.contextWindow, percent: (100 * tokens) / model.contextWindow },
		cost: log.getUsageTotals().cost,
	};
}

class LocalSession {
	readonly followers = new Set<Follower>();
	harness!: AgentHarness;
	feed!: Feed;
	readonly #options: HarnessOptions;
	readonly #onSettled: () => void;

	constructor(log: SessionManager, options: HarnessOptions, onSettled: () => void) {
		this.#options = options;
		this.#onSettled = onSettled;
		this.#start(log);
	}

	get id(): string {
		return this.harness.session.getSessionId();
	}

	/** The commands of the common table that the page uses, as far as a bare harness has them. */
	async run(command: PageCommand): Promise<unknown> {
		const { harness, feed } = this;
		const { session: log } = harness;
		switch (command.type) {
			case "prompt": {
				const { message, images, streamingBehavior = "steer" } = command;
				feed.set({ notices: [] });
				if (harness.phase !== "idle") return harness[streamingBehavior](message, { images });
				const { promise, resolve: onAccepted, reject } = deferred();
				harness.prompt(message, { images, onAccepted }).catch(reject);
				return promise;
			}
			case "resume":
				return void harness.resume().catch((error) => feed.notify(messageOf(error), "error"));
			case "abort":
				return harness.abort();
			case "clear_queue": {
				const { steering, followUp } = statusOf(harness);
				harness.clearQueues();
				return { steering, followUp };
			}
			case "get_available_models":
				return { models: this.#options.models ?? [] };
			case "set_model":
				return harness.setModel(this.#modelNamed(command) ?? refuse(`There is no model ${command.modelId}.`));
			case "set_thinking_level":
				return harness.setThinkingLevel(command.level);
			case "get_branch":
				return branchPage(log, command);
			case "get_outline":
				return outlineOf(log);
			case "get_turns":
				return turnsOf(log);
			case "get_completions":
				return { completions: [] };
			case "navigate_tree":
				return harness.navigateTree(command.targetId);
			case "fork": {
				const entry = log.getEntry(command.entryId);
				if (entry?.type !== "message" || entry.message.role !== "user") return refuse("A fork begins at a prompt.");
				await this.close();
				this.#start(log.createBranchedSession(entry.parentId));
				await this.harness.session.sync();
				return { text: textOf(entry.message.content), cancelled: false };
			}
			default:
				return refuse(`${command.type} needs the server of Reins.`);
		}
	}

	close(): Promise<void> {
		this.feed.close();
		return this.harness.close();
	}

	#modelNamed(name: { provider: string; modelId: string } | undefined): Model | undefined {
		return this.#options.models?.find(({ provider, id }) => provider === name?.provider && id === name.modelId);
	}

	#start(log: SessionManager): void {
		const harness = this.#options.createHarness(log);
		const logged = this.#modelNamed(log.projection.settings.model);
		if (logged && logged !== harness.getModel()) harness.setModel(logged);
		const feed = new Feed(log, () => statusOf(harness), this.followers);
		const translate = eventTranslator();
		harness.subscribe((event) => {
			const translated = translate(event);
			if (translated) feed.take(translated);
			if (event.type === "settled") setTimeout(this.#onSettled);
		});
		Object.assign(this, { harness, feed });
	}
}

function refuse(message: string): never {
	throw new Error(message);
}

/** A session is held while it is shown or running. Meanwhile no other tab can open it. */
export function harnessBackend(options: HarnessOptions): Backend {
	const connecting = IndexedDbStorage.connect(options.database ?? "reins");
	const open = new Set<LocalSession>();
	let opening: Promise<unknown> = connecting;
	const find = (id: string): LocalSession | undefined => [...open].find((session) => session.id === id);

	function closeUnused(): void {
		for (const session of open)
			if (!session.followers.size && session.harness.phase === "idle" && open.delete(session)) void session.close();
	}

	async function load(id: string): Promise<LocalSession> {
		const storage = await connecting;
		const log = (await storage.claim(id))
			? SessionManager.open(id, storage)
			: SessionManager.create("/", storage, { id });
		try {
			const session = new LocalSession(log, options, closeUnused);
			open.add(session);
			return session;
		} catch (error) {
			log.close();
			throw error;
		}
	}

	/** One at a time, so that two calls do not open the same session. */
	function use<T>(id: string, work: (session: LocalSession) => T | Promise<T>): Promise<T> {
		const found = opening.then(() => find(id) ?? load(id));
		opening = found.catch(() => {});
		return found.then(work);
	}

	return {
		async list(query) {
			const storage = await connecting;
			const sessions: SessionRow[] = [];
			for (const { id, name, firstMessage, modified } of await storage.list()) {
				if (query && !(await storage.linesOf(id)).some(mentioning(query))) continue;
				const state = find(id)?.harness.activity ? "running" : "idle";
				sessions.push({ id, title: name ?? firstMessage, modified: modified.getTime(), state });
			}
			return { folder: "This browser", sessions };
		},
		follow: (id, follower, signal) =>
			use(id, async ({ feed, followers }) => {
				follower(feed.snapshot());
				followers.add(follower);
				if (!signal.aborted) await new Promise((resolve) => signal.addEventListener("abort", resolve));
				followers.delete(follower);
				closeUnused();
			}),
		send: (id, command) => use(id, (session) => session.run(command).finally(() => session.feed.refresh())),
		preview: async (_id, path) => ({ srcdoc: await previewOf(options.env ?? refuse("There are no files."), path) }),
	};
}
