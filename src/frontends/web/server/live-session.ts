// One open session of the server, and what it has asked or told the user.
import { messageOf } from "../../../ai/failure.ts";
import { ConfigError } from "../../../config/errors.ts";
import { resolveUserPath } from "../../../config/folders.ts";
import { isJsonObject } from "../../../config/json-file.ts";
import { canonical } from "../../../env/node/files.ts";
import type { CommandDefinition } from "../../../extensions/api.ts";
import type { AgentSession } from "../../../session/agent-session.ts";
import { builtinCommands, pathIn } from "../../../session/commands/table.ts";
import type { AgentSessionRuntime } from "../../../session/runtime.ts";
import { attachFrontend } from "../../attach.ts";
import { runCommand } from "../../commands.ts";
import { RemoteUi, type UiRequest } from "../../remote-ui.ts";
import type { SessionRow } from "../backend.ts";
import { Feed, type Follower } from "../feed.ts";
import { type Status, USER_SHELL } from "../view.ts";

/** These last as long as a run does, and a browser has few connections. So they are answered at once. */
const LONG_COMMANDS: unknown[] = ["resume", "bash"];

function statusOf(session: AgentSession): Status {
	const { model, isIdle } = session;
	return {
		id: session.sessionId,
		name: session.sessionName,
		model: model && { provider: model.provider, id: model.id },
		thinkingLevel: session.thinkingLevel,
		thinkingLevels: session.getAvailableThinkingLevels(),
		activity: isIdle ? "idle" : session.isCompacting ? "compacting" : "running",
		canResume: isIdle && session.canResume(),
		canUndo: session.getCommands().some(({ name }) => name === "undo"),
		steering: session.getSteeringMessages(),
		followUp: session.getFollowUpMessages(),
		context: session.getContextUsage(),
		cost: session.sessionManager.getUsageTotals().cost,
		isUntrusted: !session.services.resourceLoader.projectTrusted,
	};
}

function withKey(record: Record<string, string>, key: string, value: string | undefined): Record<string, string> {
	const { [key]: _old, ...others } = record;
	return value ? { ...record, [key]: value } : others;
}

export class LiveSession {
	readonly runtime: AgentSessionRuntime;
	feed!: Feed;
	lastActive = Date.now();
	readonly #ui: RemoteUi;
	readonly #started: Promise<void>;
	#commandsUnderWay = 0;

	/** `followersOf` is asked for each session that the runtime has: a fork has another id. */
	constructor(runtime: AgentSessionRuntime, followersOf: (id: string) => ReadonlySet<Follower>) {
		this.runtime = runtime;
		this.#ui = new RemoteUi(
			(request) => this.#show(request),
			(id) => this.feed.set({ dialogs: this.feed.view.dialogs.filter((dialog) => dialog.id !== id) }),
		);
		const common = builtinCommands(runtime, this.#ui.context);
		const confined = (command: CommandDefinition): CommandDefinition => ({
			...command,
			handler: (args, ctx) => {
				this.#requireInWorkspace(pathIn(args));
				return command.handler(args, ctx);
			},
		});
		this.#started = attachFrontend(runtime, {
			mode: "rpc",
			uiContext: this.#ui.context,
			commands: {
				resume: null,
				import: confined(common.import as CommandDefinition),
				export: confined(common.export as CommandDefinition),
			},
			onSession: (session) => {
				this.feed?.close();
				this.feed = new Feed(session.sessionManager, () => statusOf(session), followersOf(session.sessionId));
			},
			onEvent: (event) => {
				this.lastActive = Date.now();
				this.feed.take(event);
				// These come just before the session is idle, and nothing comes after them.
				if (event.type === "compaction_end" || event.type === "branch_changed")
					void runtime.session.waitForIdle().then(() => this.feed.refresh());
			},
		}).catch((error) => this.feed.notify(messageOf(error), "error"));
	}

	get state(): SessionRow["state"] {
		return this.feed.view.dialogs.length ? "waiting" : this.runtime.session.isIdle ? "idle" : "running";
	}

	/** Closing would end a background job, such as a development server. */
	get isInUse(): boolean {
		return this.state !== "idle" || this.#commandsUnderWay > 0 || "jobs" in this.feed.view.badges;
	}

	async run(command: unknown): Promise<unknown> {
		const fields = isJsonObject(command) ? command : {};
		if (fields.type === "extension_ui_response") return this.#ui.answer(fields);
		if (fields.type === "switch_session") throw new ConfigError("Open another session by its id, not by a path.");
		if (typeof fields.outputPath === "string") this.#requireInWorkspace(fields.outputPath);
		if (fields.type === "prompt" || fields.type === "bash") this.feed.set({ notices: [] });
		const answer = this.#run(command, fields.type === "bash");
		if (!LONG_COMMANDS.includes(fields.type)) return answer;
		answer.catch((error) => this.feed.notify(messageOf(error), "error"));
	}

	async close(): Promise<void> {
		this.#ui.close();
		this.feed.close();
		await this.runtime.dispose();
	}

	async #run(command: unknown, isShell: boolean): Promise<unknown> {
		this.#commandsUnderWay++;
		try {
			await this.#started;
			if (isShell) this.feed.send({ type: "output", id: USER_SHELL, text: "" });
			return await runCommand(this.runtime, command);
		} finally {
			this.#commandsUnderWay--;
			this.lastActive = Date.now();
			const { [USER_SHELL]: _ended, ...output } = this.feed.view.output;
			if (isShell && !this.runtime.session.isBashRunning) this.feed.set({ output });
			this.feed.refresh();
		}
	}

	#requireInWorkspace(given: string): void {
		const { cwd } = this.runtime.services;
		const [root, path] = [canonical(cwd), canonical(resolveUserPath(given || ".", cwd))];
		if (!`${path}/`.startsWith(root.replace(/\/?$/, "/")))
			throw new ConfigError(`${given} is outside the working folder. Choose a path inside it.`);
	}

	#show(request: UiRequest): void {
		const { feed } = this;
		const { view } = feed;
		if (request.method === "notify") feed.notify(request.message, request.notifyType);
		else if (request.method === "set_editor_text") feed.send({ type: "draft", text: request.text });
		else if (request.method === "setStatus")
			feed.set({ badges: withKey(view.badges, request.statusKey, request.statusText) });
		else if (request.method === "setWidget")
			feed.set({ widgets: withKey(view.widgets, request.widgetKey, request.widgetLines?.join("\n")) });
		else if (request.method !== "setTitle") feed.set({ dialogs: [...view.dialogs, request] });
	}
}
