// The part of background jobs that every start loads: one more parameter of bash, and a command.
import type { ExtensionAPI } from "../../extensions/api.ts";
import type { Jobs } from "./jobs.ts";

const background = { type: "boolean", description: "For a server or watcher: return at once, with a log file" };

export function jobs(api: ExtensionAPI): void {
	let loaded: Promise<Jobs> | undefined;
	const load = (): Promise<Jobs> => {
		loaded ??= import("./jobs.ts").then(({ Jobs }) => new Jobs(api));
		return loaded;
	};

	api.wrapTool("bash", (bash) => {
		const parameters = bash.parameters as { properties: object };
		return {
			...bash,
			parameters: { ...parameters, properties: { ...parameters.properties, background } },
			async execute(id, args, signal, onUpdate, ctx) {
				const input = args as { command: string; timeout?: number; background?: boolean };
				if (input.background) return (await load()).start(input, ctx);
				const stopped = loaded && (await (await loaded).kill(input.command));
				return stopped ?? bash.execute(id, args, signal, onUpdate, ctx);
			},
		};
	});
	api.registerCommand("jobs", {
		description: "List the background jobs, or stop one",
		argumentHint: "[stop <number>|stop all]",
		handler: async (args, ctx) => (await load()).command(args.trim(), ctx),
	});
	api.on("session_shutdown", async () => (await loaded)?.close());
}
