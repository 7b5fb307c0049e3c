import { ConfigError } from "../../config/errors.ts";
import type { ExtensionAPI } from "../../extensions/api.ts";

/** From the loosest to the strictest. */
const MODES = ["auto", "ask", "never"] as const;

export interface ApprovalSettings {
	mode: (typeof MODES)[number];
	allow: string[];
	ask: string[];
	deny: string[];
}

/** A project adds rules, and can make the mode stricter. It takes nothing away. */
export function settingsOf(api: ExtensionAPI): ApprovalSettings {
	const layers = [api.getSettings("user"), api.getSettings()];
	const flag = api.getFlag("tool-approval");
	const mode = MODES.findLast((each) =>
		flag === undefined ? layers.some(({ toolApproval = "auto" }) => toolApproval === each) : flag === each,
	);
	if (!mode) throw new ConfigError(`--tool-approval must be ask, auto or never, not "${flag}".`);
	const rules = (kind: "allow" | "ask" | "deny"): string[] => [
		...new Set(layers.flatMap(({ permissions }) => permissions?.[kind] ?? [])),
	];
	return { mode, allow: rules("allow"), ask: rules("ask"), deny: rules("deny") };
}
