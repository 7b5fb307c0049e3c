// An orchestrator of one's own on the bare loop: a writer revises until a critic is content, three times at most.
import { runAgentLoop } from "reins/agent";
import { textOf } from "reins/ai";
import { exitIfFailed, model, streamOptions } from "./model.mjs";

const user = (content) => ({ role: "user", content, timestamp: Date.now() });

async function criticise(draft) {
	const context = { systemPrompt: "You judge slogans. Answer GOOD, or say what to improve.", messages: [] };
	const reply = (await runAgentLoop([user(draft)], context, { model, streamOptions }, () => {})).at(-1);
	exitIfFailed(reply);
	return textOf(reply.content);
}

let draft = "";
let revisions = 0;
const config = {
	model,
	streamOptions,
	// Asked whenever the writer would stop. A message keeps it going.
	async getFollowUpMessages() {
		if (revisions++ === 3) return [];
		const verdict = await criticise(draft);
		console.log(`critic: ${verdict}`);
		return verdict.startsWith("GOOD") ? [] : [user(verdict)];
	},
};

const context = { systemPrompt: "You write slogans. Answer with the slogan alone.", messages: [] };
await runAgentLoop([user("A slogan for a bakery.")], context, config, (event) => {
	if (event.type !== "turn_end") return;
	exitIfFailed(event.message);
	draft = textOf(event.message.content);
	console.log(`writer: ${draft}`);
});
