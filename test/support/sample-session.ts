// Sessions for the tests of the export.
const timestamp = "2026-03-04T10:15:00.000Z";
export const header = { type: "session", version: 3, id: "sample", timestamp, cwd: "/home/me/shop" };

export const text = (words) => ({ type: "text", text: words });
export const toolCall = (id, name, args) => ({ type: "toolCall", id, name, arguments: args });
const message = (fields) => ({ type: "message", message: { timestamp: 0, ...fields } });
export const user = (content) => message({ role: "user", content });

export function reply(content, fields = {}) {
	const usage = { input: 1200, output: 85, cacheRead: 3000, cacheWrite: 0, cost: { total: 0.0125 } };
	return message({ role: "assistant", content, model: "scripted", usage, stopReason: "stop", ...fields });
}

export function result(toolCallId, toolName, output, fields = {}) {
	return message({ role: "toolResult", toolCallId, toolName, content: [text(output)], isError: false, ...fields });
}

/** Gives each entry an id, and the one before it as its parent, unless it has its own. */
export function sessionOf(drafts) {
	const entries = [];
	for (const draft of drafts)
		entries.push({ id: `n${entries.length}`, parentId: entries.at(-1)?.id ?? null, timestamp, ...draft });
	return { header, entries, leafId: entries.at(-1)?.id ?? null };
}

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const SOURCE =
	"// Sums a cart.\nexport function total(items) {\n\treturn items.reduce((sum, item) => sum + item.price, 0);\n}";
const DIFF =
	" 2 export function total(items) {\n-3 \treturn items.reduce((sum, item) => sum + item.price, 0);\n+3 \treturn items.reduce((sum, item) => sum + item.price * item.count, 0);\n 4 }";

export const SAMPLE = sessionOf([
	{ type: "model_change", provider: "local", modelId: "scripted" },
	user([
		text("The cart total is wrong.\nFix the failing test."),
		{ type: "image", mimeType: "image/png", data: PIXEL },
	]),
	reply([
		{ type: "thinking", thinking: "The test will show the cause." },
		text("I will run the tests and read `cart.js`."),
		toolCall("a", "bash", { command: "npm test" }),
		toolCall("b", "read", { path: "src/cart.js" }),
	]),
	result("b", "read", SOURCE),
	result("a", "bash", "\x1B[31mnot ok\x1B[0m 1 - two of one item\n  expected: 20\n  actual: 10", { isError: true }),
	reply([toolCall("c", "edit", { path: "src/cart.js", edits: [] })]),
	result("c", "edit", "Made 1 edit.", { details: { diff: DIFF } }),
	{
		id: "fixed",
		...reply([
			text(
				'## Fixed\n\nThe total **ignored the count** ([docs](https://example.com/cart)).\n\n```js\nconst cart = [{ name: "tea", price: 10, count: 2 }];\ntotal(cart); // 20\n```\n\n| Case | Before | After |\n|---|--:|--:|\n| two of one | 10 | 20 |\n\n- [x] test passes\n- [ ] discounts',
			),
		]),
	},
	user("Now use cents"),
	reply([text("Prices are in cents now."), toolCall("d", "bash", { command: "npm test" })], { stopReason: "aborted" }),
	{ type: "custom", customType: "reins.move", parentId: "fixed" },
	user("Now add discounts"),
	message({ role: "bashExecution", command: "git status --short", output: " M src/cart.js", exitCode: 0 }),
	{ type: "compaction", summary: "The total was *fixed*.", tokensBefore: 120_000, usage: { cost: { total: 0.5 } } },
	reply([text("Discounts are in.")]),
	{ type: "label", targetId: "fixed", label: "green" },
	{ type: "session_info", name: "Fix the cart total" },
]);
