// Two real language servers from npm: Pyright publishes diagnostics, and TypeScript's is asked for them.
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { LanguageClient, newErrors } from "../../src/builtins/diagnostics/client.ts";
import { requireProgram } from "../support/programs.mjs";

const pyright = () => ({ command: requireProgram("pyright-langserver"), args: ["--stdio"], extensions: [".py"] });
const typescript = () => ({
	command: join(import.meta.dirname, "../../node_modules/.bin/tsc"),
	args: ["--lsp", "--stdio"],
	extensions: [".ts"],
});

function start(config) {
	const cwd = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "lsp é-")));
	const client = new LanguageClient(config, cwd);
	onTestFinished(() => {
		client.stop();
		fs.rmSync(cwd, { recursive: true });
	});
	return { cwd, client };
}

test.each([
	["a.py", pyright, 'old: int = "x"\n', 'fresh: int = "x"\n'],
	["a.ts", typescript, 'export const old: number = "x";\n', 'export const fresh: number = "x";\n'],
])("%s: only the new error is reported, though an old one has the same words", async (name, config, old, fresh) => {
	const { cwd, client } = start(config());
	const path = join(cwd, name);
	fs.writeFileSync(path, old);
	const signal = AbortSignal.timeout(120_000);
	const before = await client.errorsOf(path, old, signal);
	const after = await client.errorsOf(path, fresh + old, signal);
	expect([before.length, after.length]).toEqual([1, 2]);
	expect(newErrors(before, old, after, fresh + old).map(({ range }) => range.start.line)).toEqual([0]);
	client.release(path);
	expect(await client.errorsOf(path, "", signal)).toEqual([]);
});

test.each([
	[{ command: "no-such-server" }, /could not start/],
	[{ command: "sh", args: ["-c", "echo bad flag >&2; exit 4"] }, /exited \(4\): bad flag/],
	[{ command: "sleep", args: ["600"] }, /timeout/],
])("a server that fails or is silent is an error: %o", async (config, message) => {
	const { cwd, client } = start(config);
	const signal = AbortSignal.timeout(config.command === "sleep" ? 50 : 60_000);
	await expect(client.errorsOf(join(cwd, "a.py"), "", signal)).rejects.toThrow(message);
});
