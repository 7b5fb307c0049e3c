import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, linkSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { bundleProgram, folderWith, isRunning, localEnv, PATIENTLY, pidsIn } from "../../../test/support/envs.ts";
import { envConformanceCases, unwrap } from "../index.ts";

for (const { name, run } of envConformanceCases()) test(name, () => run(localEnv()));

const NOTE = "echo $$ >>pids; exec sleep 300";
const DAEMON = `require("child_process").spawn("sh", ["-c", process.argv[1]], { detached: true, stdio: "ignore" }).unref()`;
/** Children that get away from their shell: in a group of their own, with no environment, and as a daemon. */
const ESCAPES = `
	env -i sh -c '${NOTE}' &
	set -m; sh -c '${NOTE}' &
	'${process.execPath}' -e '${DAEMON}' '${NOTE}'
	until [ "$(cat pids 2>/dev/null | wc -l)" -eq 3 ]; do sleep 0.05; done; echo up`;
const allEnd = (folder: string) => expect.poll(() => pidsIn(folder).filter(isRunning), PATIENTLY).toEqual([]);

test("an abort ends children that left the group or the session, and no other command's", async () => {
	const env = localEnv();
	const bystander = Number(unwrap(await env.exec("sleep 300 & echo $!")).stdout);
	const abort = new AbortController();
	await env.exec(`${ESCAPES}; wait`, { signal: abort.signal, onStdout: () => abort.abort() });
	await allEnd(env.cwd);
	expect(isRunning(bystander)).toBe(true);
});

test("cleanup ends what a finished command left, and nothing of another env", async () => {
	const [env, other] = [localEnv(), localEnv()];
	const bystander = Number(unwrap(await other.exec("sleep 300 & echo $!")).stdout);
	await env.exec(ESCAPES);
	expect(pidsIn(env.cwd).filter(isRunning)).toHaveLength(3);
	await env.cleanup();
	await allEnd(env.cwd);
	expect(isRunning(bystander)).toBe(true);
});

test.each([
	["by itself", "await env.exec(command)"],
	["in mid-command", `env.exec(command + "; wait", { onStdout: () => process.exit() })`],
])("a process that exits %s leaves no child", async (_, body) => {
	const program = await bundleProgram(`
		import { NodeExecutionEnv } from "src/env/node/node-env.ts";
		const [env, command] = [new NodeExecutionEnv({ cwd: "." }), process.argv[2]];
		${body};`);
	const cwd = folderWith();
	const child = spawn(process.execPath, [program, ESCAPES], { cwd, stdio: "inherit" });
	onTestFinished(() => void child.kill());
	expect(await once(child, "exit")).toEqual([0, null]);
	expect(pidsIn(cwd)).toHaveLength(3);
	await allEnd(cwd);
});

test("a write that fails half way leaves the old file, hard-linked or not", async () => {
	const program = await bundleProgram(`
		import { NodeExecutionEnv } from "src/env/node/node-env.ts";
		const env = new NodeExecutionEnv({ cwd: "." });
		for (const name of ["plain", "linked", "new"]) console.log((await env.writeFile(name, "x".repeat(1e5))).error.code);`);
	const cwd = folderWith({ plain: "old", linked: "old" });
	linkSync(join(cwd, "linked"), join(cwd, "twin"));
	const limited = ["-c", 'trap "" XFSZ; ulimit -f 16; exec "$@"', "bash", process.execPath, program];
	expect(execFileSync("bash", limited, { cwd, encoding: "utf8" })).toBe("no_space\n".repeat(3));
	expect(readdirSync(cwd).map((name) => readFileSync(join(cwd, name), "utf8"))).toEqual(["old", "old", "old"]);
});

test("a read-only file is not replaced, and a file in a read-only folder can be", async () => {
	const program = await bundleProgram(`
		import { NodeExecutionEnv } from "src/env/node/node-env.ts";
		const env = new NodeExecutionEnv({ cwd: "." });
		if (process.getuid() === 0) process.setuid(65534);
		for (const name of ["open/locked", "open/shared", "closed/file"])
			console.log((await env.writeFile(name, "new")).error?.code ?? "written");`);
	const cwd = folderWith({ "open/locked": "old", "open/shared": "old", "closed/file": "old" });
	const modes = { ".": 0o755, open: 0o777, "open/locked": 0o444, "open/shared": 0o666, "closed/file": 0o666 };
	for (const [name, mode] of Object.entries({ ...modes, closed: 0o555 })) chmodSync(join(cwd, name), mode);
	const output = execFileSync(process.execPath, [program], { cwd, encoding: "utf8" });
	chmodSync(join(cwd, "closed"), 0o755);
	expect(output).toBe("permission_denied\nwritten\nwritten\n");
	expect(statSync(join(cwd, "open/shared")).uid).toBe(process.getuid());
});

test("search works where the ripgrep package is missing", async () => {
	const program = await bundleProgram(`
		import { NodeExecutionEnv } from "src/env/node/node-env.ts";
		await import("@vscode/ripgrep").catch(() => console.log("missing"));
		await new NodeExecutionEnv({ cwd: "." }).search({ path: ".", pattern: "x" }, ({ path }) => console.log(path));`);
	const cwd = folderWith({ ".gitignore": "b", a: "x", b: "x" });
	expect(execFileSync(process.execPath, [program], { cwd, encoding: "utf8", env: {} })).toBe("missing\na\n");
});

test("a shell that is missing is named", async () => {
	const result = await localEnv({}, { shellPath: "/no/such/shell" }).exec("true");
	expect(result).toMatchObject({ error: { code: "spawn_failed", message: expect.stringContaining("/no/such/shell") } });
});

test("a listener that throws ends the command", async () => {
	const onStdout = () => {
		throw new Error("broken");
	};
	expect(await localEnv().exec("echo; sleep 300", { onStdout })).toMatchObject({ error: { message: "broken" } });
});
