/** A tool call in a few words. It may hold any characters. */
export function describeCall({ toolName, args }: { toolName: string; args: unknown }): string {
	const { command, pattern, path } = (args ?? {}) as Record<string, unknown>;
	return `${toolName} ${command ?? pattern ?? path ?? JSON.stringify(args)}`;
}
