// Reins and the real Pi take turns on one session file, against the scripted server.
import { expect, onTestFinished, test } from "vitest";
import { AgentHarness, SessionManager } from "../../src/harness/index.ts";
import { JsonlSessionStorage } from "../../src/node.ts";
import { calling, gate, scriptedModel, toolOf } from "../support/harness.mjs";
import { createWorkspace } from "../support/launch.mjs";
import { piCommand } from "../support/programs.mjs";
import { startScriptedModel } from "../support/scripted-model.mjs";

test("each goes on with the other's session, through queued input, a move and a compaction", async () => {
	const steps = [calling(["bash", { command: "echo from-pi" }]), { text: "a1" }, calling("slow", "quick")];
	const server = await startScriptedModel((_, index) => steps[index] ?? { text: `reply-${index}` });
	const pi = createWorkspace(piCommand(), server);
	onTestFinished(() => server.close().then(pi.remove));
	const askPi = async (prompt) => expect(await pi.run(["--continue", "-p", prompt])).toMatchObject({ code: 0 });
	const lastSent = () => server.requests.at(-1).messages.flatMap(({ role, text }) => (role === "system" ? [] : text));

	async function withReins(work) {
		const quickRan = gate();
		const tools = [
			toolOf("slow", () => quickRan),
			toolOf("quick", () => setImmediate(quickRan.open, "slow") && "quick"),
		];
		const session = SessionManager.open(pi.sessionFiles()[0], new JsonlSessionStorage(pi.sessionDir));
		const harness = new AgentHarness({ session, tools, model: scriptedModel({ baseUrl: server.url }) });
		await work(harness);
		await harness.close();
		expect(session.warnings).toEqual([]);
	}

	await askPi("q1");
	await withReins(async (harness) => {
		harness.followUp("queued");
		await harness.prompt("q2");
		const kept = harness.session.getLeafId();
		await harness.prompt("abandoned");
		await harness.navigateTree(kept);
	});
	await askPi("q3");
	const shared = ["q1", "", "from-pi\n", "a1", "q2", "", "slow", "quick", "reply-3", "queued", "reply-4", "q3"];
	// Pi sends results in the order in which they finished.
	expect(lastSent().toSorted()).toEqual(shared.toSorted());

	await withReins((harness) => harness.compact());
	await askPi("q4");
	expect(lastSent()).toEqual([expect.stringContaining("<user-said>q1</user-said>"), "q3", "reply-6", "q4"]);
	expect([server.refusals, pi.sessionFiles().length]).toEqual([[], 1]);
});
