// What an extension needs to start a session of its own, with Pi's options.
import { SettingsManager as OurSettings } from "../config/settings.ts";
import type { InlineExtension } from "../extensions/api.ts";
import type { CreateAgentSessionResult, SessionOptions } from "../session/create-session.ts";
import type { AgentSessionServicesOptions } from "../session/services.ts";

type OurOptions = AgentSessionServicesOptions & SessionOptions;

/** The Reins that loads the extension. */
export interface Host {
	cwd: string;
	agentDir: string;
	/** Loads the module `reins`, which this folder cannot import without making a circle. */
	root(): Promise<{ createAgentSession(options: OurOptions): Promise<CreateAgentSessionResult> }>;
}

interface LoaderOptions extends Pick<OurOptions, "cwd" | "agentDir" | "settingsManager" | "systemPrompt"> {
	additionalExtensionPaths?: string[];
	additionalSkillPaths?: string[];
	additionalPromptTemplatePaths?: string[];
	extensionFactories?: InlineExtension[];
	noExtensions?: boolean;
	noSkills?: boolean;
	noPromptTemplates?: boolean;
	noThemes?: boolean;
	noContextFiles?: boolean;
	appendSystemPrompt?: string[];
	systemPromptOverride?(base: string | undefined): string | undefined;
	appendSystemPromptOverride?(base: string[]): string[];
}

/** Only holds the options: here a session loads its resources itself. */
class DefaultResourceLoader {
	readonly options: OurOptions;

	constructor(given: LoaderOptions = {}) {
		this.options = {
			...given,
			paths: {
				extensions: given.additionalExtensionPaths,
				skills: given.additionalSkillPaths,
				prompts: given.additionalPromptTemplatePaths,
			},
			noDiscovery: {
				extensions: given.noExtensions,
				skills: given.noSkills,
				prompts: given.noPromptTemplates,
				themes: given.noThemes,
				contextFiles: given.noContextFiles,
			},
			systemPrompt: given.systemPromptOverride?.(given.systemPrompt) ?? given.systemPrompt,
			appendSystemPrompt:
				given.appendSystemPromptOverride?.(given.appendSystemPrompt ?? []) ?? given.appendSystemPrompt,
		};
	}

	async reload(): Promise<void> {}
}

export function sdkOf({ agentDir, root }: Host): object {
	return {
		DefaultResourceLoader,
		SettingsManager: {
			create: (_cwd?: string, folder = agentDir): OurSettings => OurSettings.create(folder),
			inMemory: OurSettings.inMemory,
		},
		async createAgentSession({
			resourceLoader,
			...options
		}: OurOptions & { resourceLoader?: object } = {}): Promise<CreateAgentSessionResult> {
			if (resourceLoader && !(resourceLoader instanceof DefaultResourceLoader))
				throw new Error("In Reins, the resourceLoader of createAgentSession must be a DefaultResourceLoader.");
			return (await root()).createAgentSession({ agentDir, ...resourceLoader?.options, ...options });
		},
	};
}
