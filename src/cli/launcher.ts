// Builds services, sessions and their runtime from the command line.
import { ConfigError } from "../config/errors.ts";
import { type Folders, resolveFolders, resolveUserPath } from "../config/folders.ts";
import type { ResolvedModel } from "../config/models/chooser.ts";
import { SettingsManager } from "../config/settings.ts";
import type { Settings } from "../config/settings-schema.ts";
import { projectDirOf, readTrust } from "../config/trust.ts";
import type { ExecutionEnv } from "../env/env.ts";
import type { InlineExtension } from "../extensions/api.ts";
import type { ProjectTrustContext } from "../extensions/context.ts";
import { tell } from "../frontends/output.ts";
import { type CreateAgentSessionResult, createAgentSessionFromServices } from "../session/create-session.ts";
import { isRemoteSource } from "../session/resources/locations.ts";
import { type AgentSessionRuntime, createAgentSessionRuntime, type RuntimeTarget } from "../session/runtime.ts";
import { type AgentSessionServices, createServices } from "../session/services.ts";
import { sessionDirOf } from "../session/session-files.ts";
import { suppliesWith } from "../supplies.ts";
import { type Arguments, parseArguments } from "./arguments.ts";
import { chooseSession, type SessionPlace } from "./choose-session.ts";
import { connect, noteRemote } from "./remote.ts";

function workingFolder(): string {
	try {
		return process.cwd();
	} catch {
		throw new ConfigError("The working folder no longer exists. Change to another, and try again.");
	}
}

/** For our own requests and for the programs that we start. The variables win. */
export function useProxySetting(settingsManager: SettingsManager): void {
	const { httpProxy } = settingsManager.get();
	for (const name of httpProxy ? ["HTTP_PROXY", "HTTPS_PROXY"] : []) process.env[name] ||= httpProxy;
}

/** What one of several sessions has beyond the command line. */
export interface SessionRequest {
	cwd?: string;
	/** More arguments, such as `["--session", file]`. */
	words?: readonly string[];
	extensionFactories?: readonly InlineExtension[];
	/** Over the user's and the project's. */
	settings?: Settings;
}

export class Launcher {
	/** Its messages are final once `start` has resolved: an extension's flag may take one of the words. */
	arguments: Arguments;
	readonly cwd: string;
	readonly folders: Folders;
	/** What has been built so far, for ending in good order. */
	runtime: AgentSessionRuntime | undefined;
	services: AgentSessionServices | undefined;
	readonly #words: readonly string[];
	#remote: ExecutionEnv | undefined;

	readonly #request: SessionRequest;
	readonly #others = new Set<Launcher>();
	/** Runs when the process ends, before the sessions are closed. */
	beforeClose: (() => unknown) | undefined;

	constructor(words: readonly string[], request: SessionRequest = {}) {
		this.#words = words;
		this.#request = request;
		this.cwd = request.cwd ?? workingFolder();
		this.arguments = parseArguments(words);
		this.folders = resolveFolders(this.arguments.flags["agent-dir"]);
	}

	/** Without asking the user or an extension. Undefined if that would be needed. */
	isKnownToBeTrusted(cwd = this.cwd, settings = SettingsManager.create(this.folders.agentDir)): boolean | undefined {
		const byDefault = { always: true, never: false, ask: undefined }[settings.get().defaultProjectTrust ?? "ask"];
		return this.#givenTrust() ?? readTrust(this.folders.agentDir, cwd) ?? byDefault;
	}

	/** Where this folder's sessions are. A project's `sessionDir` counts only if the project is known to be trusted. */
	sessionPlace(cwd = this.cwd): SessionPlace {
		const { folders } = this;
		const settings = SettingsManager.create(folders.agentDir);
		if (this.isKnownToBeTrusted(cwd, settings)) settings.useProject(projectDirOf(cwd));
		const named = this.arguments.flags["session-dir"] || process.env.REINS_SESSION_DIR || settings.get().sessionDir;
		return { cwd, folders, sessionDir: named ? resolveUserPath(named, cwd) : sessionDirOf(cwd, folders) };
	}

	/** `sessionFile` is one that the user has picked, in place of what the flags ask for. */
	async start({
		projectTrustContext,
		sessionFile,
	}: {
		projectTrustContext?: ProjectTrustContext;
		sessionFile?: string;
	} = {}): Promise<AgentSessionRuntime> {
		const { flags } = this.arguments;
		const sessionManager = await chooseSession(sessionFile ? { session: sessionFile } : flags, this.sessionPlace());
		const factory = (target: RuntimeTarget): Promise<CreateAgentSessionResult> =>
			this.#createSession({
				...target,
				projectTrustContext:
					target.projectTrustContext ?? (projectTrustContext && { ...projectTrustContext, cwd: target.cwd }),
			});
		this.runtime = await createAgentSessionRuntime(factory, { cwd: sessionManager.getCwd(), sessionManager }).catch(
			(error) => {
				sessionManager.close();
				throw error;
			},
		);
		if (flags.name !== undefined) sessionManager.appendSessionInfo(flags.name);
		if (flags.fork !== undefined) await sessionManager.sync();
		return this.runtime;
	}

	/** One with more arguments, to learn what they come to. */
	with(words: readonly string[]): Launcher {
		return new Launcher([...this.#words, ...words], { cwd: this.cwd });
	}

	/** For a frontend that has several sessions at once. One that is still open at the end is closed then. */
	async open(request: SessionRequest): Promise<AgentSessionRuntime> {
		const other = new Launcher([...this.#words, ...(request.words ?? [])], { cwd: this.cwd, ...request });
		this.#others.add(other);
		try {
			const runtime = await other.start();
			void runtime.disposed.then(() => this.#others.delete(other));
			return runtime;
		} catch (error) {
			this.#others.delete(other);
			await other.close();
			throw error;
		}
	}

	/** The services of every session that is open. */
	allServices(): AgentSessionServices[] {
		return [this, ...this.#others].flatMap(({ services }) => services ?? []);
	}

	async close(): Promise<void> {
		await this.beforeClose?.();
		await Promise.all([
			this.runtime?.dispose() ?? this.services?.env.cleanup(),
			...[...this.#others].map((other) => other.close()),
		]);
	}

	async createServices(cwd = this.cwd, projectTrustContext?: ProjectTrustContext): Promise<AgentSessionServices> {
		const { flags, others } = this.arguments;
		const earlier = this.runtime?.services;
		const paths = (given: string[] = []): string[] =>
			given.map((path) =>
				path.startsWith("builtin:") || isRemoteSource(path) ? path : resolveUserPath(path, this.cwd),
			);
		const settingsManager = SettingsManager.create(this.folders.agentDir);
		useProxySetting(settingsManager);
		settingsManager.applyOverrides(this.#request.settings ?? {});
		if (flags["no-mcp"]) settingsManager.applyOverrides({ extensions: ["-builtin:mcp"] });
		if (flags.ssh !== undefined) this.#remote ??= await connect(flags.ssh);
		this.services = await createServices({
			...suppliesWith({ cwd, agentDir: this.folders.agentDir, root: () => import("../index.ts") }),
			cwd,
			agentDir: flags["agent-dir"],
			env: this.#remote,
			offline: flags.offline,
			settingsManager,
			flags: others,
			extensionFactories: this.#request.extensionFactories,
			paths: {
				extensions: paths(flags.extension),
				skills: paths(flags.skill),
				prompts: paths(flags["prompt-template"]),
				themes: paths(flags.theme),
			},
			noDiscovery: {
				extensions: flags["no-extensions"],
				skills: flags["no-skills"],
				prompts: flags["no-prompt-templates"],
				themes: flags["no-themes"],
				contextFiles: flags["no-context-files"],
			},
			systemPrompt: flags["system-prompt"],
			appendSystemPrompt: flags["append-system-prompt"],
			// An answer that was given for this run holds for its folder, and for no other.
			projectTrusted:
				earlier?.cwd === cwd
					? earlier.resourceLoader.projectTrusted
					: earlier && !flags["no-approve"]
						? undefined
						: this.#givenTrust(),
			projectTrustContext,
			onProgress: projectTrustContext?.ui.notify ?? tell,
		});
		return this.services;
	}

	/** For a command that has no session to tell of what is wrong. */
	async reportedServices(): Promise<AgentSessionServices> {
		const services = await this.createServices();
		for (const { message } of services.diagnostics) tell(`Warning: ${message}`);
		return services;
	}

	#givenTrust(): boolean | undefined {
		const { flags } = this.arguments;
		return flags["no-approve"] ? false : flags.approve;
	}

	async #givenModel({ modelRuntime }: AgentSessionServices): Promise<ResolvedModel | undefined> {
		const { model, provider, "api-key": key } = this.arguments.flags;
		const name = model ?? provider;
		if (name === undefined && key !== undefined)
			throw new ConfigError("--api-key needs --model or --provider, to say whose key it is.");
		const resolved =
			name === undefined
				? undefined
				: await modelRuntime.resolveModel(name, model === undefined ? undefined : provider);
		if (resolved && key !== undefined) modelRuntime.setRuntimeApiKey(resolved.model.provider, key);
		return resolved;
	}

	async #createSession({
		cwd,
		sessionManager,
		sessionStartEvent,
		projectTrustContext,
	}: RuntimeTarget): Promise<CreateAgentSessionResult> {
		const { flags } = this.arguments;
		const previous = this.runtime?.session;
		noteRemote(sessionManager, flags.ssh, !previous && flags.fork !== undefined);
		const services = await this.createServices(cwd, projectTrustContext);
		const { extensions } = services.resourceLoader;
		if (!previous) {
			const failure = extensions.errors
				.map(({ error }) => `\nIt may belong to an extension that was left out. ${error}`)
				.join("");
			try {
				this.arguments = parseArguments(this.#words, extensions.flags());
			} catch (error) {
				throw new ConfigError((error as Error).message + failure);
			}
		}
		const given = previous && flags["api-key"] === undefined ? undefined : await this.#givenModel(services);
		// A new session or a fork keeps the model that is in use. One that is opened has its own.
		const carried = sessionStartEvent?.reason === "resume" ? undefined : previous;
		const result = await createAgentSessionFromServices({
			services,
			sessionManager,
			sessionStartEvent,
			model: previous ? carried?.model : given?.model,
			thinkingLevel: previous
				? carried?.supportsThinking()
					? carried.thinkingLevel
					: undefined
				: (flags.thinking ?? given?.thinkingLevel),
			scopedModels: previous?.scopedModels ?? flags.models,
			tools: flags.tools,
			excludeTools: flags["exclude-tools"],
			noTools: flags["no-tools"] ? "all" : flags["no-builtin-tools"] ? "builtin" : undefined,
		});
		if (given?.warning) result.diagnostics.push({ type: "warning", message: given.warning });
		return result;
	}
}
