// Helpers for the tests of environments and tools.
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { NodeExecutionEnv } from "../../src/env/node/node-env.ts";

/** A folder with these files, removed when the test ends. */
export function folderWith(files: Record<string, string | Uint8Array> = {}, prefix = "reins-test-") {
	const folder = realpathSync(mkdtempSync(join(tmpdir(), prefix)));
	onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
	for (const [name, content] of Object.entries(files)) {
		mkdirSync(dirname(join(folder, name)), { recursive: true });
		writeFileSync(join(folder, name), content);
	}
	return folder;
}

export function localEnv(files = {}, options = {}) {
	const env = new NodeExecutionEnv({ cwd: folderWith(files), ...options });
	onTestFinished(() => env.cleanup());
	return env;
}

/** Calls a tool, with a thrown error as a result. */
export async function call(tool, args, signal?, onUpdate?) {
	try {
		const result = await tool.execute("call", tool.prepareArguments?.(args) ?? args, signal, onUpdate);
		return { isError: false, ...result, text: result.content[0].text };
	} catch (error) {
		return { isError: true, text: (error as Error).message };
	}
}

export function isRunning(pid: number) {
	try {
		process.kill(pid, 0);
		return process.platform !== "linux" || !readFileSync(`/proc/${pid}/stat`, "utf8").includes(") Z");
	} catch {
		return false;
	}
}

export const pidsIn = (folder: string) => readFileSync(join(folder, "pids"), "utf8").trim().split("\n").map(Number);

export const PATIENTLY = { timeout: 20_000 };

/** A program that imports the source, for tests that need a process of their own. Gives its path. */
export async function bundleProgram(source: string) {
	const { build } = await import("rolldown");
	const src = join(import.meta.dirname, "../../src");
	const folder = folderWith({ "main.js": source.replaceAll('"src/', `"${src}/`) });
	const output = { dir: join(folder, "out"), entryFileNames: "main.mjs", chunkFileNames: "[name].mjs" };
	await build({ input: join(folder, "main.js"), platform: "node", external: ["@vscode/ripgrep"], output });
	return join(folder, "out", "main.mjs");
}
