import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { modelOf, requestOf, user } from "../../../test/support/ai.mjs";
import { checkProperty, junk, withField } from "../../../test/support/fuzz.mjs";
import { scratchFolder } from "../../../test/support/harness-setup.ts";
import { SAMPLE } from "../../../test/support/sample-session.ts";
import { APIS } from "../../../test/support/wire-streams.mjs";
import { convertToLlm, SessionManager } from "../../harness/index.ts";
import { JsonlSessionStorage } from "../../node.ts";

// With `type` first, as Reins writes them, so that messages are read only when they are needed.
const RECORDS = [SAMPLE.header, ...SAMPLE.entries].map((record) => ({ type: record.type, ...record }));
const LINES = RECORDS.map((record) => JSON.stringify(record));

const DAMAGE = {
	junk: (at, choice, value) => JSON.stringify(withField(RECORDS[at], choice, value)),
	torn: (at, choice) => LINES[at].slice(0, choice % LINES[at].length),
	hole: (at, choice) => [...LINES[at]].fill("\0", choice % LINES[at].length, (choice % LINES[at].length) + 9).join(""),
	split: (at, choice) => [...LINES[at]].with(choice % LINES[at].length, "\n").join(""),
	gone: () => "",
	twice: (at) => `${LINES[at]}\n${LINES[at]}`,
};
const kind = fc.constantFrom("junk", "junk", "junk", ...Object.keys(DAMAGE));
const harms = fc.array(fc.tuple(kind, fc.nat(LINES.length - 1), fc.nat(), junk), { minLength: 1, maxLength: 3 });

test("damage costs only the damaged lines: the rest can be listed, sent and added to", async () => {
	const folder = scratchFolder();
	const [path, storage] = [join(folder, "2026-01-01T00-00-00-000Z_s.jsonl"), new JsonlSessionStorage(folder)];
	const ends = fc.constantFrom("\n", "\r\n");
	const property = fc.asyncProperty(harms, ends, fc.constantFrom(...APIS), async (list, end, api) => {
		const lines = [...LINES];
		for (const [name, at, ...rest] of list) lines[at] = DAMAGE[name](at, ...rest);
		// A header with no version is that of an older format, which is copied. A later one is refused.
		fc.pre(!/^\{"type":"session",("id"|"version":(7|1e))/.test(lines[0]));
		writeFileSync(path, lines.join(end));
		const before = readFileSync(path, "utf8");
		const session = SessionManager.open(path, storage);
		try {
			const intact = RECORDS.filter((_, at) => at > 0 && lines[at] === LINES[at]).map(({ id }) => id);
			expect(session.getEntries().map(({ id }) => id)).toEqual(expect.arrayContaining(intact));
			expect(session.getHeader()).toMatchObject({ id: expect.any(String), cwd: expect.any(String) });
			expect(
				Object.values(session.getUsageTotals()).filter((count) => typeof count !== "number" || Number.isNaN(count)),
			).toEqual([]);
			expect(session.getTree()).not.toEqual([]);
			session.appendMessage(user("after"));
			await requestOf(modelOf(api), { messages: convertToLlm(session.buildSessionContext().messages) });
		} finally {
			await session.close();
		}
		expect(readFileSync(path, "utf8").startsWith(before)).toBe(true);
		const again = SessionManager.open(path, storage, { readOnly: true });
		expect(again.buildSessionContext().messages.at(-1)).toEqual(user("after"));
		expect((await storage.list()).length).toBeLessThan(2);
	});
	await checkProperty(property, { numRuns: 400 });
});
