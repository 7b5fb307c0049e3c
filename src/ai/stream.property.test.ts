import fc from "fast-check";
import { expect, test } from "vitest";
import { cannedHttp, modelOf, replyTo, requestOf, sse, user } from "../../test/support/ai.mjs";
import { checkProperty, cutAt, cuts, junk, withField } from "../../test/support/fuzz.mjs";
import { APIS, awsFrame, chatChunk, WIRE } from "../../test/support/wire-streams.mjs";
import { streamSimple } from "./index.ts";

const api = fc.constantFrom(...APIS);

function withJunk(event, choice, value) {
	const change = (json) => withField(JSON.parse(json), choice, value);
	if (typeof event === "string") return event.replace(/(?<=data: )\{.*/, (json) => JSON.stringify(change(json)));
	const [name] = event.toString("latin1").match(/contentBlock(Start|Delta|Stop)|message(Start|Stop)|metadata/);
	return awsFrame(name, change(event.subarray(12 + event.readUInt32BE(4), -4)));
}

const DAMAGE = {
	drop: (events, at) => events.toSpliced(at, 1),
	repeat: (events, at, choice) => events.toSpliced(choice % events.length, 0, events[at]),
	end: (events, at) => events.slice(0, at + 1),
	junk: (events, at, choice, value) => events.with(at, withJunk(events[at], choice, value)),
};
const damage = fc.tuple(fc.constantFrom("junk", "junk", ...Object.keys(DAMAGE)), fc.nat(), fc.nat(), junk);

test("a stream gives the same reply wherever its chunks are cut", async () => {
	const property = fc.asyncProperty(api, cuts, async (name, places) => {
		const { id, events } = WIRE[name];
		const pieces = cutAt(Buffer.concat(events.map((event) => Buffer.from(event))), places);
		const [whole, cut] = [await replyTo(events, modelOf(name, { id })), await replyTo(pieces, modelOf(name, { id }))];
		expect(cut).toEqual({ ...whole, timestamp: cut.timestamp });
	});
	await checkProperty(property, { numRuns: 200 });
});

test("a damaged stream still gives events in order, and a reply of the right types that can be sent again", async () => {
	const property = fc.asyncProperty(api, fc.array(damage, { minLength: 1, maxLength: 3 }), async (name, harms) => {
		const model = modelOf(name, { id: WIRE[name].id });
		const wire = harms.reduce(
			(events, [kind, at, ...rest]) => (events.length ? DAMAGE[kind](events, at % events.length, ...rest) : events),
			WIRE[name].events,
		);
		const events = [];
		const stream = streamSimple(model, { messages: [user("Hi")] }, { http: cannedHttp(wire) });
		for await (const event of stream) events.push(event);
		const reply = await stream.result();
		expect(events.map(({ type }) => type).join()).toMatch(/^start(,\w+_\w+)*,(done|error)$/);
		for (const [index, block] of reply.content.entries()) {
			const own = events.filter(({ contentIndex }) => contentIndex === index);
			expect(own.map(({ type }) => type).join()).toMatch(/^(\w+)_start(,\1_delta)*,\1_end$/);
			const { arguments: _, redacted, ...texts } = block;
			for (const value of [...Object.values(texts), ...own.map(({ delta }) => delta)])
				expect(value ?? "").toBeTypeOf("string");
		}
		const { cost, ...counts } = reply.usage;
		expect([...Object.values(counts), ...Object.values(cost)].filter((n) => !Number.isFinite(n) || n < 0)).toEqual([]);
		for (const field of ["responseId", "responseModel", "rawStopReason", "errorMessage"])
			expect(reply[field] ?? "").toBeTypeOf("string");
		if (reply.stopReason === "error") expect(reply.errorMessage).not.toMatch(/Cannot (read|convert)|is not (a f|iter)/);
		await requestOf(model, { messages: [user("Hi"), JSON.parse(JSON.stringify(reply)), user("Go on")] });
	});
	await checkProperty(property, { numRuns: 1500 });
});

test("calls whose fragments interleave come out whole", async () => {
	const calls = fc.array(fc.tuple(fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 2 })), cuts), { maxLength: 4 });
	const property = fc.asyncProperty(calls, fc.infiniteStream(fc.nat()), fc.boolean(), async (list, order, repeats) => {
		const queues = list.map(([args, places], index) =>
			cutAt(JSON.stringify(args), places).map((piece, at) => ({
				index,
				id: at === 0 || repeats ? `call${index}` : undefined,
				function: { name: at === 0 ? "tool" : undefined, arguments: piece },
			})),
		);
		const chunks = [];
		for (let open = queues; open.length; open = open.filter((queue) => queue.length))
			chunks.push(chatChunk({ tool_calls: [open[order.next().value % open.length].shift()] }));
		const { content } = await replyTo(sse(...chunks, chatChunk({}, "stop")));
		expect(content.map((call) => `${call.id} ${JSON.stringify(call.arguments)}`).sort()).toEqual(
			list.map(([args], index) => `call${index} ${JSON.stringify(args)}`),
		);
	});
	await checkProperty(property, { numRuns: 200 });
});
