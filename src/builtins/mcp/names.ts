import { createHash } from "node:crypto";
import { namespaceOf } from "./config.ts";

/** What every provider accepts. */
const MAX_LENGTH = 64;

export const digest = (value: unknown): string => createHash("sha256").update(JSON.stringify(value)).digest("hex");

export const plainName = (server: string, item: string): string =>
	`${namespaceOf(server)}__${item.replace(/\W/g, "_")}`;

/** `plainName` if that is short enough and not ambiguous; else its start, and a digest of what it stands for. */
export function toolName(server: string, tool: string, isAmbiguous: boolean, version?: unknown): string {
	const plain = plainName(server, tool);
	if (plain.length <= MAX_LENGTH && !isAmbiguous) return plain;
	// The tool's own name says more than the end of the server's.
	const start = plain.length + 9 > MAX_LENGTH ? plainName(server.slice(0, 20), tool) : plain;
	return `${start.slice(0, MAX_LENGTH - 9)}_${digest([server, tool, version]).slice(0, 8)}`;
}
