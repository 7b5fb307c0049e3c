import { expect, test, vi } from "vitest";
import { calling, isSummaryRequest, toolOf } from "../../test/support/harness.mjs";
import { setUp } from "../../test/support/harness-setup.ts";

/** Two exchanges, of which the second writes a file. */
async function setUpTree(summary = "what was tried") {
	const steps = ["one", calling(["write", { path: "a.ts" }]), "two"];
	const script = (request) => (isSummaryRequest(request) ? summary : (steps.shift() ?? "more"));
	const made = setUp(script, { tools: [toolOf("write")] });
	await made.harness.prompt("first");
	await made.harness.prompt("second");
	const [firstPrompt, firstReply, secondPrompt, call] = made.entriesOf("message").map(({ id }) => id);
	return { ...made, firstPrompt, firstReply, secondPrompt, call, leaf: made.harness.session.getLeafId() };
}

test("moves the leaf and back again, without a request", async () => {
	const { harness, firstReply, leaf, transcript, requests, eventsOf } = await setUpTree();
	expect(await harness.navigateTree(firstReply, { label: "here" })).toEqual({ cancelled: false });
	expect([transcript(), harness.session.getLabel(firstReply)]).toEqual([["user: first", "assistant: one"], "here"]);
	expect(eventsOf("session_tree")).toMatchObject([{ oldLeafId: leaf, newLeafId: harness.session.getLeafId() }]);
	await harness.navigateTree(leaf);
	expect([transcript().length, requests.length]).toEqual([6, 3]);
	await expect(harness.navigateTree("nope")).rejects.toMatchObject({ code: "invalid_argument" });
});

test("to a prompt goes to just before it, and gives its text", async () => {
	const { harness, firstPrompt, transcript } = await setUpTree();
	expect((await harness.navigateTree(firstPrompt)).editorText).toBe("first");
	expect(transcript()).toEqual([]);
});

test("to a reply with calls is no run to resume, and the next request is still whole", async () => {
	const { harness, call, requests } = await setUpTree();
	await harness.navigateTree(call);
	expect(harness.canResume()).toBe(false);
	await harness.prompt("third");
	expect(requests.at(-1).text).toMatch(/outcome unknown.*third$/s);
});

test("attaches a summary of just the branch that is left, with its files", async () => {
	const { harness, firstReply, leaf, requests } = await setUpTree();
	const { summaryEntry } = await harness.navigateTree(firstReply, { summarize: true, customInstructions: "Be brief." });
	expect(summaryEntry).toMatchObject({ parentId: firstReply, fromId: leaf, details: { modifiedFiles: ["a.ts"] } });
	expect(requests.at(-1).text).toMatch(/<transcript>\n\[User\] second.*Be brief\./s);
	await harness.prompt("third");
	expect(requests.at(-1).text).toMatch(/^first\none\n.*what was tried.*a\.ts.*third$/s);
});

test("does not move if the summary fails or is aborted", async () => {
	const failing = await setUpTree({ error: "auth" });
	const failure = failing.harness.navigateTree(failing.firstReply, { summarize: true });
	await expect(failure).rejects.toMatchObject({ code: "branch_summary" });
	const hanging = await setUpTree({ hang: true });
	const result = hanging.harness.navigateTree(hanging.firstReply, { summarize: true });
	await vi.waitUntil(() => hanging.requests.length === 4);
	await hanging.harness.abort();
	expect(await result).toEqual({ cancelled: true });
	for (const { harness, leaf } of [failing, hanging]) expect(harness.session.getLeafId()).toBe(leaf);
});

test("session_before_tree: a cancel is final", async () => {
	const { harness, firstReply, leaf } = await setUpTree();
	harness.on("session_before_tree", () => ({ cancel: true }));
	harness.on("session_before_tree", () => ({ cancel: false }));
	expect([await harness.navigateTree(firstReply), harness.session.getLeafId()]).toEqual([{ cancelled: true }, leaf]);
});

test("session_before_tree: gives instructions, a summary or a label", async () => {
	const { harness, firstReply, leaf, requests } = await setUpTree();
	harness.on("session_before_tree", () => ({ customInstructions: "Only this.", replaceInstructions: true }));
	await harness.navigateTree(firstReply, { summarize: true });
	expect(requests.at(-1).text).toMatch(/<\/transcript>\s+Only this\./);
	harness.on("session_before_tree", () => ({ summary: { summary: "mine" }, label: "tag" }));
	const { summaryEntry } = await harness.navigateTree(leaf, { summarize: true });
	expect(summaryEntry).toMatchObject({ summary: "mine", fromHook: true });
	expect([harness.session.getLabel(summaryEntry.id), requests.length]).toEqual(["tag", 4]);
});
