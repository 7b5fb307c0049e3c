// A file of its own, so that the library loads at the first tool call and only these two functions are bundled.
import { Check, Errors } from "typebox/schema";

export function problemsWith(value: unknown, schema: object): string[] {
	if (Check(schema, value)) return [];
	return Errors(schema, value)[1].map(
		({ instancePath, message }) => `- ${instancePath.slice(1) || "arguments"}: ${message}`,
	);
}
