import { runInNewContext } from "node:vm";
import { build } from "rolldown";
import { expect, onTestFinished, test } from "vitest";
import { calling, scriptedModel } from "./support/harness.mjs";
import { startScriptedModel } from "./support/scripted-model.mjs";

const WEB_GLOBALS = `AbortController AbortSignal TextDecoder TextEncoder URL clearTimeout fetch performance setTimeout structuredClone`;

test("reins/ai, reins/agent and reins/harness bundle for a browser, and run with no more than the web's globals", async () => {
	const { output } = await build({
		input: "test/support/browser-turn.mjs",
		platform: "browser",
		write: false,
		output: { format: "iife", name: "page", codeSplitting: false },
		// An import that a browser lacks is only a warning.
		onLog: (level, log, report) => report(level === "warn" ? "error" : level, log),
	});
	expect(output).toMatchObject([{ imports: [] }]);

	const edit = calling(["edit", { path: "a.txt", edits: [{ oldText: "old", newText: "new" }] }]);
	const server = await startScriptedModel([{ text: "one" }, { text: "two" }, edit, { text: "three" }]);
	onTestFinished(server.close);
	const globals = Object.fromEntries(WEB_GLOBALS.split(" ").map((name) => [name, globalThis[name]]));
	const model = JSON.stringify(scriptedModel({ baseUrl: server.url }));
	expect(await runInNewContext(`${output[0].code}; page.run(${model})`, globals)).toBe("one,two,three,new");
	expect(server.requests[2].raw).toContain("<description>A quoted one</description>");
});
