// Makes each pod a provider, so that `--model pod/name` opens the tunnel by itself. With no pod, this is all that loads.
import { streamSimple } from "../ai/stream.ts";
import type { ExtensionAPI } from "../extensions/api.ts";
import type { Pod } from "./pod.ts";

/** The name is never looked up: it is there for messages. */
export const addressOf = (pod: string, port: number): string => `http://${pod}.pod.invalid:${port}`;

export function pods(api: ExtensionAPI): void {
	for (const [name, saved] of Object.entries(api.getSettings("user").pods ?? {})) {
		const models = Object.entries(saved.models ?? {}).map(([id, { port, contextWindow }]) => ({
			id,
			baseUrl: `${addressOf(name, port)}/v1`,
			contextWindow,
			maxTokens: Math.min(Math.ceil(contextWindow / 2), 32_768),
		}));
		if (!models.length) continue;
		let pod: Promise<Pod> | undefined;
		api.registerProvider(name, {
			api: "openai-completions",
			apiKey: "none",
			models,
			async streamSimple(model, context, options) {
				pod ??= import("./pod.ts").then(({ Pod }) => new Pod(name, saved));
				return streamSimple(model, context, { ...options, http: (await pod).http });
			},
		});
		api.on("session_shutdown", async () => (await pod)?.close());
	}
}
