/** Wrong usage or configuration. The message names the cause and the next step; the command exits with 2. */
export class ConfigError extends Error {
	override name = "ConfigError";
}

/** Something that the user should know of, and that stops nothing. */
export interface Diagnostic {
	type: "info" | "warning" | "error";
	message: string;
	path?: string;
}
