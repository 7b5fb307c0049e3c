import type { ExtensionAPI } from "../../extensions/api.ts";

/** With the sandbox off, this is all that loads. A project can switch it on, and cannot switch it off. */
export function sandbox(api: ExtensionAPI): Promise<void> | undefined {
	api.registerFlag("sandbox", {
		type: "boolean",
		description: "Confine commands and file tools to the working folder, with no network",
	});
	const isOn =
		api.getFlag("sandbox") ?? (api.getSettings("user").sandbox?.enabled || api.getSettings().sandbox?.enabled);
	return isOn ? import("./enforce.ts").then(({ enforce }) => enforce(api)) : undefined;
}
