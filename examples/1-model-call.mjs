// One model call, printed as it streams.
import { streamSimple } from "reins/ai";
import { exitIfFailed, model, streamOptions } from "./model.mjs";

const messages = [{ role: "user", content: "Why is the sky blue?", timestamp: Date.now() }];
const stream = streamSimple(model, { systemPrompt: "Answer in one sentence.", messages }, streamOptions);

for await (const event of stream) {
	if (event.type === "text_delta") process.stdout.write(event.delta);
}
const reply = await stream.result();
exitIfFailed(reply);
console.log(`\n(${reply.usage.output} tokens)`);
