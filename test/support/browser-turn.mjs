// A page's use of the library. The browser test bundles it.
import { Agent } from "reins/agent";
import { completeSimple, textOf } from "reins/ai";
import { AgentHarness, createEditTool, loadSkills, MemoryExecutionEnv, unwrap } from "reins/harness";

export async function run(model) {
	const call = await completeSimple(model, { messages: [{ role: "user", content: "Hello", timestamp: 0 }] });
	const agent = new Agent({ initialState: { model } });
	await agent.prompt("Hello");

	const env = new MemoryExecutionEnv();
	await env.writeFile("a.txt", "old");
	await env.writeFile("skills/one/SKILL.md", '---\ndescription: "A quoted one"\n---\nBody');
	const resources = { skills: (await loadSkills(env, "skills")).items };
	const harness = new AgentHarness({ model, tools: [createEditTool(env)], resources });
	const reply = await harness.prompt("Edit a.txt");
	await harness.close();
	const replies = [call, agent.state.messages.at(-1), reply].map((each) => each.errorMessage ?? textOf(each.content));
	return [...replies, unwrap(await env.readTextFile("a.txt"))].join();
}
