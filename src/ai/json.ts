export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
	return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Undefined if the text is not JSON. */
export function parseJson(text: string): unknown {
	try {
		return JSON.parse(text);
	} catch {
		return undefined;
	}
}

/** JSON in which each lone surrogate, which providers refuse, is the replacement character. */
export function toWireJson(value: unknown): string {
	const json = JSON.stringify(value);
	// `stringify` escapes a surrogate only if it stands alone.
	if (!/\\ud[89a-f]/.test(json)) return json;
	return json.replace(/\\(?:\\|ud[89a-f]..)/g, (escaped) => (escaped.length === 2 ? escaped : "\ufffd"));
}
