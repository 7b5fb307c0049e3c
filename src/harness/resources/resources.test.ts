import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratchFolder, setUp } from "../../../test/support/harness-setup.ts";
import { NodeExecutionEnv } from "../../node.ts";
import { loadPromptTemplates, loadSkills } from "../index.ts";
import { splitArguments } from "./templates.ts";

function envWith(files) {
	const cwd = scratchFolder();
	for (const [path, content] of Object.entries(files)) {
		mkdirSync(dirname(join(cwd, path)), { recursive: true });
		writeFileSync(join(cwd, path), content);
	}
	return new NodeExecutionEnv({ cwd });
}

const skillFile = (fields) => `---\n${fields}\n---\nThe body.\n`;

describe("skills", () => {
	test.each([
		["plain", skillFile("name: pdf\ndescription: Use when: C# or #12")],
		["with a BOM and CRLF", `\uFEFF\n${skillFile("description: Use when: C# or #12")}`.replaceAll("\n", "\r\n")],
		["quoted", skillFile('Description: "Use when: C# or #12" # a comment\n# another\nmetadata:\n  name: other')],
		["folded", skillFile("description: >-\n  Use when:\n  C# or #12\nname: 'pdf'")],
		["on two lines", skillFile("description: Use when:\n  C# or #12\nname: pdf # a comment")],
	])("front matter that is %s reads the same", async (_, content) => {
		const { items, warnings } = await loadSkills(envWith({ "skills/pdf/SKILL.md": content }), "skills");
		expect(items).toMatchObject([{ name: "pdf", description: "Use when: C# or #12", content: "The body." }]);
		expect(warnings).toEqual([]);
	});

	test("are found at any depth and through links, and one that is unusable is named", async () => {
		const good = skillFile("description: d");
		const env = envWith({
			"skills/group/deep/skill.md": good,
			"skills/group/deep/inner/SKILL.md": good,
			"skills/node_modules/x/SKILL.md": good,
			"skills/bare/SKILL.md": "No front matter.",
			"elsewhere/SKILL.md": good,
		});
		symlinkSync("../elsewhere", join(env.cwd, "skills/linked"));
		symlinkSync("..", join(env.cwd, "skills/group/loop"));
		const { items, warnings } = await loadSkills(env, "skills");
		expect(items.map(({ name }) => name)).toEqual(["deep", "linked"]);
		expect(warnings).toEqual([expect.stringMatching(/bare\/SKILL.md.*no description/)]);
	});

	test("the prompt holds only an index, and the body is sent on use", async () => {
		const env = envWith({
			"s/pdf/SKILL.md": skillFile("description: a <b> & c"),
			"s/manual/SKILL.md": skillFile("description: d\ndisable-model-invocation: true"),
		});
		const resources = { skills: (await loadSkills(env, "s")).items };
		const { harness, requests } = setUp(["ok"], { systemPrompt: "Base.", resources });
		await harness.skill("manual", "Do it.");
		const [{ systemPrompt, text }] = requests;
		expect(systemPrompt).toContain(
			`<name>pdf</name><description>a &lt;b&gt; &amp; c</description><location>${env.cwd}/s/pdf/SKILL.md</location>`,
		);
		expect(systemPrompt).not.toMatch(/The body|manual/);
		expect(text).toMatch(/^<skill name="manual".*The body\.\n<\/skill>\n\nDo it\.$/s);
		await expect(harness.skill("nope")).rejects.toThrow('no skill named "nope"');
	});
});

describe("prompt templates", () => {
	test("are the Markdown files at the top of a folder", async () => {
		const env = envWith({
			"p/fix.MD": "\uFEFF---\r\ndescription: Fix it\r\nargument-hint: [file]\r\n---\r\nFix $1\r\n",
			"p/plain.md": "First line\nsecond",
			"p/notes.txt": "",
			"p/below/other.md": "",
		});
		expect((await loadPromptTemplates(env, "p")).items).toMatchObject([
			{ name: "fix", description: "Fix it", argumentHint: "[file]", content: "Fix $1" },
			{ name: "plain", description: "First line" },
		]);
		expect((await loadPromptTemplates(env, "gone")).warnings).toHaveLength(1);
	});

	test.each([
		["$2 $1 [$4]", "$& $2 []"],
		["$@ | $ARGUMENTS", "$2 $& c | $2 $& c"],
		["${3:-x} ${4:-x}", "c x"],
		["${@:2} | ${@:2:1}", "$& c | $&"],
		["No place.", "No place.\n\n$2 $& c"],
	])("%s is filled in one pass", async (content, expected) => {
		const { harness, requests } = setUp(["ok"], { resources: { promptTemplates: [{ name: "t", content }] } });
		await harness.promptFromTemplate("t", ["$2", "$&", "c"]);
		expect(requests[0].text).toBe(expected);
	});

	test("arguments may be quoted, and an apostrophe is no quote", () => {
		expect(splitArguments(`a "b c"  'd' don't "e`)).toEqual(["a", "b c", "d", "don't", '"e']);
	});
});
