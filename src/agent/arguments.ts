import type { ToolCall } from "../ai/messages.ts";
import type { AgentTool } from "./tool.ts";

interface Shape {
	type?: string | string[];
	properties?: Record<string, Shape>;
	required?: string[];
	items?: Shape;
}

let validator: Promise<typeof import("./validator.ts")> | undefined;

function parseOr(text: string): unknown {
	try {
		return JSON.parse(text);
	} catch {
		return text;
	}
}

/** Mends the slips that leave no doubt: `"10"` for 10, a list sent as a JSON string, null for "not given". */
function coerce(value: unknown, shape: Shape | undefined): unknown {
	if (!shape) return value;
	const types = [shape.type ?? []].flat();
	if (types.length && !types.includes("string") && typeof value === "string") value = parseOr(value);
	else if (shape.type === "string" && (typeof value === "number" || typeof value === "boolean")) return String(value);
	if (Array.isArray(value)) return value.map((item) => coerce(item, shape.items));
	if (typeof value !== "object" || value === null || !shape.properties) return value;

	const { properties, required = [] } = shape;
	const meansAbsent = (name: string): boolean => {
		const type = properties[name]?.type;
		return type !== undefined && !type.includes("null") && !required.includes(name);
	};
	return Object.fromEntries(
		Object.entries(value)
			.filter(([name, member]) => member !== undefined && !(member === null && meansAbsent(name)))
			.map(([name, member]) => [name, coerce(member, properties[name])]),
	);
}

/** A copy of the call's arguments that fits the tool's schema. Throws an error that tells the model what to mend. */
export async function validateArguments(tool: AgentTool, call: ToolCall): Promise<Record<string, unknown>> {
	if (call.argumentsError) throw new Error(`The call did not run: ${call.argumentsError}`);
	const copy = structuredClone(call.arguments);
	const args = coerce(tool.prepareArguments ? tool.prepareArguments(copy) : copy, tool.parameters);
	validator ??= import("./validator.ts");
	const problems = (await validator).problemsWith(args, tool.parameters);
	if (problems.length) throw new Error(`The arguments do not fit the schema of ${tool.name}:\n${problems.join("\n")}`);
	return args as Record<string, unknown>;
}
