import { relay } from "../ai/relay.ts";
import type { ModelRuntime } from "../config/models/model-runtime.ts";
import type { ModelRegistry } from "../extensions/context.ts";

/** The part of the model runtime that extensions get. */
export function modelRegistryOf(models: ModelRuntime): ModelRegistry {
	const streamSimple: ModelRegistry["streamSimple"] = (model, context, options = {}) =>
		relay(models.stream, model, context, options);
	return {
		find: (provider, id) => models.find(provider, id),
		getAll: () => models.getAll(),
		getAvailable: () => models.getAvailable(),
		hasConfiguredAuth: (model) => models.hasConfiguredAuth(model),
		getApiKeyAndHeaders: (model) => models.getApiKeyAndHeaders(model),
		getApiKeyForProvider: async (provider) => (await models.checkAuth(provider).catch(() => undefined))?.secret,
		streamSimple,
		complete: (...call) => streamSimple(...call).result(),
	};
}
