// One of the editor's threads.
import {
	type AgentContext,
	type ClientCapabilities,
	type ContentBlock,
	RequestError,
	type StopReason,
} from "@agentclientprotocol/sdk";
import { deferred, unlessAborted } from "../../agent/waiting.ts";
import type { AssistantMessage } from "../../ai/messages.ts";
import { ConfigError } from "../../config/errors.ts";
import type { CommandDefinition } from "../../extensions/api.ts";
import type { AgentSessionEvent } from "../../session/events.ts";
import type { AgentSessionRuntime } from "../../session/runtime.ts";
import { attachFrontend } from "../attach.ts";
import { runCommand } from "../commands.ts";
import { dialogsFor } from "./dialogs.ts";
import { AUTH_REQUIRED, INTERNAL_ERROR } from "./errors.ts";
import { promptFrom } from "./input.ts";
import { optionsOf } from "./options.ts";
import { View } from "./view.ts";

/** After one of these the thread would show one session, and hold the id of another. */
const REPLACING = ["new", "resume", "fork", "clone", "import"];
const REFUSED: CommandDefinition = {
	description: "Not in an editor",
	handler() {
		throw new ConfigError("In an editor, start or open another thread with the editor's own commands.");
	},
};
const LIMIT_REACHED = 3;

export class EditorSession {
	readonly id: string;
	readonly runtime: AgentSessionRuntime;
	readonly view: View;
	readonly #started = deferred();
	#turn = new AbortController();
	#stopping: Promise<unknown> = Promise.resolve();
	#reply: AssistantMessage | undefined;
	#isAttached = false;
	readonly #announced = new Map<string, string>();
	#announcing: NodeJS.Immediate | undefined;

	constructor(runtime: AgentSessionRuntime, client: AgentContext, capabilities: ClientCapabilities) {
		this.id = runtime.session.sessionId;
		this.runtime = runtime;
		this.view = new View(this.id, client, capabilities);
		this.#started.promise.catch((error) => this.view.notify(error.message, "error"));
	}

	/** Starts the extensions, once the answer that is being made has gone out. */
	startSoon(): void {
		setImmediate(() => {
			const attaching = attachFrontend(this.runtime, {
				mode: "rpc",
				uiContext: dialogsFor(this.view, () => this.#turn.signal),
				commands: Object.fromEntries(REPLACING.map((name) => [name, REFUSED])),
				onEvent: (event) => this.#handle(event),
			});
			this.#isAttached = true;
			this.#announceSoon();
			attaching.then(this.#started.resolve, this.#started.reject).then(() => this.#announceSoon());
		});
	}

	/** Resolves when the session is idle again. A prompt that comes during a run steers it. */
	async prompt(blocks: ContentBlock[], request: AbortSignal): Promise<StopReason> {
		const { signal } = this.#turn;
		const cancel = (): void => void this.cancel();
		request.addEventListener("abort", cancel);
		try {
			await unlessAborted(this.#run(blocks, signal), signal);
		} catch (error) {
			if (!signal.aborted) throw error;
		} finally {
			request.removeEventListener("abort", cancel);
			this.#announce();
		}
		if (!signal.aborted) return this.#stopReason();
		await this.#stopping;
		return "cancelled";
	}

	cancel(): Promise<void> {
		const stopping = runCommand(this.runtime, { type: "clear_queue" }).then(() =>
			runCommand(this.runtime, { type: "abort" }),
		);
		this.#stopping = stopping.catch(() => {});
		this.#turn.abort();
		this.#turn = new AbortController();
		return stopping;
	}

	async close(): Promise<void> {
		await this.cancel();
		this.#isAttached = false;
		await this.runtime.dispose();
	}

	async #run(blocks: ContentBlock[], signal: AbortSignal): Promise<void> {
		const { runtime } = this;
		const prompt = promptFrom(blocks);
		await Promise.all([this.#started.promise, this.#stopping]);
		if (signal.aborted) return;
		this.view.newTurn();
		this.#reply = undefined;
		await runCommand(runtime, { type: "prompt", ...prompt, streamingBehavior: "steer" });
		await runtime.whenReady();
		await runtime.session.waitForIdle();
	}

	#stopReason(): StopReason {
		if (!this.#reply) return "end_turn";
		const { stopReason, errorMessage = "The model failed.", errorKind } = this.#reply;
		const { stop } = this.runtime.session;
		if (stop) return stop.exitStatus === LIMIT_REACHED ? "max_turn_requests" : "end_turn";
		if (stopReason === "error")
			throw new RequestError(errorKind === "auth" ? AUTH_REQUIRED : INTERNAL_ERROR, errorMessage);
		return stopReason === "aborted" ? "cancelled" : stopReason === "length" ? "max_tokens" : "end_turn";
	}

	#handle(event: AgentSessionEvent): unknown {
		if (event.type === "message_end" && event.message.role === "assistant") this.#reply = event.message;
		if (["commands_changed", "model_changed", "thinking_level_changed"].includes(event.type)) this.#announceSoon();
		return this.view.handle(event, this.runtime.session);
	}

	#announceSoon(): void {
		clearImmediate(this.#announcing);
		this.#announcing = setImmediate(() => this.#announce());
	}

	/** Sends the commands and the options, if they are not what the editor has. */
	#announce(): void {
		if (!this.#isAttached) return;
		const availableCommands = this.runtime.session
			.getCommands()
			.filter(({ name, source }) => source !== "builtin" || !REPLACING.includes(name))
			.map(({ name, description = "", argumentHint: hint }) => ({
				name,
				description,
				input: hint ? { hint } : undefined,
			}));
		for (const update of [
			{ sessionUpdate: "available_commands_update" as const, availableCommands },
			{ sessionUpdate: "config_option_update" as const, configOptions: optionsOf(this.runtime) },
		]) {
			const text = JSON.stringify(update);
			if (this.#announced.get(update.sessionUpdate) !== text) this.view.send(update);
			this.#announced.set(update.sessionUpdate, text);
		}
	}
}
