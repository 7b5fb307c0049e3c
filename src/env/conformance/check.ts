import type { ExecutionEnv, Result } from "../env.ts";

export type Cases = Record<string, (env: ExecutionEnv) => Promise<void>>;

export function same(actual: unknown, expected: unknown): void {
	const [got, wanted] = [JSON.stringify(actual), JSON.stringify(expected)];
	if (got !== wanted) throw new Error(`Expected ${wanted?.slice(0, 500)}, but got ${got?.slice(0, 500)}.`);
}

export async function value<T>(pending: Promise<Result<T>>): Promise<T> {
	const result = await pending;
	if (!result.ok) throw new Error(`Expected success, but got ${result.error.code}: ${result.error.message}`);
	return result.value;
}

export async function gives<T>(pending: Promise<Result<T>>, expected: T): Promise<void> {
	same(await value(pending), expected);
}

export async function fails(pending: Promise<Result<unknown>>, code: string): Promise<void> {
	const result = await pending;
	same(result.ok ? "success" : result.error.code, code);
}

export async function create(env: ExecutionEnv, files: Record<string, string | Uint8Array>): Promise<void> {
	for (const [path, content] of Object.entries(files)) await value(env.writeFile(path, content));
}
