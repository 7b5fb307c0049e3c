import { messageOf } from "../../ai/failure.ts";
import { ConfigError } from "../../config/errors.ts";
import type { ModelRuntime } from "../../config/models/model-runtime.ts";
import { isWebAddress } from "../../config/models/models-file.ts";
import { updateCatalogue } from "../../config/models/update-catalogue.ts";
import { parseOptions } from "./parse-options.ts";

const MODELS_DEV = "https://models.dev/api.json";

const HELP = `Usage: reins update --models [--source <address>]

  --models            Fetch the current models, limits and prices into the cache
  --source <address>  Where to fetch them (default: ${MODELS_DEV})
`;

export async function runUpdate(args: string[], models: ModelRuntime): Promise<number> {
	const { values: flags, positionals } = parseOptions("update", args, {
		help: { type: "boolean", short: "h" },
		models: { type: "boolean" },
		offline: { type: "boolean" },
		source: { type: "string" },
	});
	if (flags.help) {
		process.stdout.write(HELP);
		return 0;
	}
	const { source = MODELS_DEV } = flags;
	if (!flags.models || positionals.length)
		throw new ConfigError(
			"Run `reins update --models` to update the list of models. Reins itself is updated with npm.",
		);
	if (models.offline || flags.offline)
		throw new ConfigError("The update needs the network. Run it without --offline or REINS_OFFLINE.");
	if (!isWebAddress(source)) throw new ConfigError(`--source must be a whole address, such as ${MODELS_DEV}.`);
	try {
		const count = await updateCatalogue(source, models.folders.cacheDir);
		await models.reload();
		process.stdout.write(`Saved ${count} models from ${source}.\n`);
		return 0;
	} catch (error) {
		process.stderr.write(`The update failed: ${messageOf(error)}. The models that Reins knew still work.\n`);
		return 1;
	}
}
