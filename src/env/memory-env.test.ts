import { expect, test } from "vitest";
import { envConformanceCases, MemoryExecutionEnv, unwrap } from "./index.ts";

for (const { name, run } of envConformanceCases({ shell: false })) test(name, () => run(new MemoryExecutionEnv()));

test("the suite fails an env that breaks the contract", async () => {
	class Forgetful extends MemoryExecutionEnv {
		override appendFile = this.writeFile;
	}
	const outcomes = await Promise.allSettled(
		envConformanceCases({ shell: false }).map(({ run }) => run(new Forgetful())),
	);
	expect(outcomes.filter(({ status }) => status === "rejected")).toHaveLength(1);
});

test("it shares no bytes with its callers", async () => {
	const bytes = Buffer.from("abc");
	const env = new MemoryExecutionEnv({ files: { file: bytes } });
	bytes.fill(0);
	await env.readChunks("file", (chunk) => void chunk.fill(0));
	expect(unwrap(await env.readTextFile("file"))).toBe("abc");
});

test("with no shell, a command says how to get one", async () => {
	const result = await new MemoryExecutionEnv().exec("ls");
	expect(result).toMatchObject({ error: { code: "spawn_failed", message: expect.stringContaining("shell option") } });
});

test("a handler stands in for the shell", async () => {
	const env = new MemoryExecutionEnv({
		shell({ command, cwd, stdout }) {
			if (command === "hang") return new Promise(() => {});
			if (command === "throw") throw new Error("broken");
			stdout(`${command} in ${cwd}`);
			return 3;
		},
	});
	expect(unwrap(await env.exec("ls"))).toEqual({ stdout: "ls in /work", stderr: "", exitCode: 3 });
	expect(await env.exec("hang", { timeoutMs: 1 })).toMatchObject({ error: { code: "timeout" } });
	expect(await env.exec("throw")).toMatchObject({ error: { code: "unknown", message: "broken" } });
});
