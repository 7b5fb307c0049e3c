import type { ModelRuntime } from "../config/models/model-runtime.ts";
import type { Launcher } from "./launcher.ts";

export interface Subcommand {
	help: string;
	/** `args` lacks `--agent-dir` and `--offline`, which `launcher` has taken in. Resolves with the exit status. */
	run(args: string[], launcher: Launcher): Promise<number>;
}

/** With the providers that extensions add. */
const modelsOf = async (launcher: Launcher): Promise<ModelRuntime> => (await launcher.reportedServices()).modelRuntime;

export const SUBCOMMANDS: Record<string, Subcommand> = {
	auth: {
		help: "Save, check or remove credentials",
		run: async (args, launcher) => (await import("./commands/auth.ts")).runAuth(args, await modelsOf(launcher)),
	},
	batch: {
		help: "Run many tasks, here or on Temporal, and compare models",
		run: async (args, launcher) => (await import("./commands/batch.ts")).runBatch(args, launcher),
	},
	worker: {
		help: "Run the tasks of batches that are on Temporal",
		run: async (args, launcher) => (await import("./commands/batch.ts")).runWorkerCommand(args, launcher),
	},
	doctor: {
		help: "Check settings, models, credentials, extensions and programs",
		run: async (args, launcher) => (await import("./commands/doctor.ts")).runDoctor(args, launcher),
	},
	mcp: {
		help: "Add, check or sign in to MCP servers",
		run: async (args, launcher) => (await import("./commands/mcp.ts")).runMcp(args, launcher),
	},
	pods: {
		help: "Serve a model on a GPU machine of your own",
		run: async (args, launcher) => (await import("./commands/pods.ts")).runPods(args, launcher),
	},
	slack: {
		help: "Run a Slack bot",
		run: async (args, launcher) => (await import("./commands/slack.ts")).runSlack(args, launcher),
	},
	update: {
		help: "Refresh the list of models",
		run: async (args, launcher) => (await import("./commands/update.ts")).runUpdate(args, await modelsOf(launcher)),
	},
};
