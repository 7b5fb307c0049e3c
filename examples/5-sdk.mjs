import { createAgentSession } from "reins";

const { session } = await createAgentSession(); // your settings, keys and extensions, in this folder
session.subscribe((event) => {
	if (event.type === "tool_execution_start") console.log(`[${event.toolName}]`);
});
await session.prompt("List the files here, and say what this project is.");
console.log(session.getLastAssistantText());
await session.dispose();
