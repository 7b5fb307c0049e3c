import { messageOf } from "./failure.ts";
import { isObject, type JsonObject, parseJson } from "./json.ts";

/** The arguments of a finished call. JSON that stops early is never repaired: half a command must not run. */
export function parseArguments(json: string): { arguments: JsonObject; argumentsError?: string } {
	let value: unknown;
	try {
		value = json.trim() ? (parseJson(json) ?? JSON.parse(escapeRawWhitespace(json))) : null;
	} catch (error) {
		return { arguments: {}, argumentsError: `The arguments are not valid JSON: ${messageOf(error)}` };
	}
	if (value === null) return { arguments: {} };
	if (isObject(value)) return { arguments: value };
	return { arguments: {}, argumentsError: "The arguments must be one JSON object." };
}

/** Models often leave a line break or tab unescaped inside a string, where it can mean only one thing. */
function escapeRawWhitespace(json: string): string {
	let inString = false;
	return json.replace(/\\.|["\n\r\t]/gs, (token) => {
		if (token === '"') inString = !inString;
		else if (inString && token.length === 1) return JSON.stringify(token).slice(1, -1);
		return token;
	});
}
