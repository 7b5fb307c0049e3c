import type { ExtensionAPI } from "../extensions/api.ts";

/** Whether a tool only reads, or says so of itself. */
export function changesNothing(api: ExtensionAPI, toolName: string): boolean {
	if (["read", "grep", "find", "ls"].includes(toolName)) return true;
	if (["bash", "edit", "write"].includes(toolName)) return false;
	return api.getAllTools().find(({ name }) => name === toolName)?.annotations?.readOnlyHint === true;
}
