// What a session in a thread has beyond any other: the channel's memory and skills, and two tools.

import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { headOf } from "../../env/bytes.ts";
import { unwrap } from "../../env/env.ts";
import type { ExtensionFactory } from "../../extensions/api.ts";
import { textResult } from "../../tools/result.ts";
import type { Schedules } from "./schedules.ts";
import type { Schedule } from "./state.ts";
import type { SlackWeb } from "./web.ts";

const MEMORY = "reins.memory";
const MEMORY_LENGTH = 20_000;
const MAX_UPLOAD_MIB = 100;

const ROLE = `You work in a Slack thread. Each message begins with who sent it and when. People see only your last reply, so keep it short and whole; write Markdown.
The working folder belongs to this channel. Keep what should outlast the thread in MEMORY.md there, and skills in skills/<name>/SKILL.md.`;

export interface ThreadFacts {
	channel: string;
	thread: string;
	/** Who sent the latest message. */
	user(): string;
	web: SlackWeb;
	schedules: Schedules;
}

const describe = ({ id, dueAt, cron, prompt }: Schedule): string =>
	`${id}: next at ${new Date(dueAt).toISOString()}${cron ? `, recurs "${cron}"` : ""}: ${prompt}`;

export const slackExtension =
	({ channel, thread, user, web, schedules }: ThreadFacts): ExtensionFactory =>
	(api) => {
		api.on("resources_discover", ({ cwd }) => ({
			skillPaths: [join(cwd, "skills")].filter((path) => existsSync(path)),
		}));

		// The memory is a message, not part of the prompt, so a change to it keeps the cache. It is read as the tools
		// read, so a link in its place cannot reach past the sandbox.
		api.on("before_agent_start", async ({ systemPromptOptions }, { env, sessionManager }) => {
			systemPromptOptions.sections.slack = ROLE;
			const file = await env.readTextFile("MEMORY.md");
			const text = file.ok ? file.value.trim() : "";
			const rest = text.length > MEMORY_LENGTH ? "\n[The rest is left out. Make the file shorter.]" : "";
			const content = `<memory from="MEMORY.md">\n${headOf(text, MEMORY_LENGTH)}${rest}\n</memory>`;
			const told = sessionManager
				.buildSessionContext()
				.messages.findLast((message) => message.role === "custom" && message.customType === MEMORY);
			const isNews = told?.role === "custom" ? told.content !== content : text !== "";
			return isNews ? { message: { customType: MEMORY, content, display: false } } : undefined;
		});

		api.registerTool({
			name: "send_file",
			description: "Post a file from the working folder in this thread.",
			parameters: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
			async execute(_id, { path }, signal, _onUpdate, { env }) {
				const [info, root] = [unwrap(await env.fileInfo(path)), unwrap(await env.canonicalPath("."))];
				if (!info.path.startsWith(`${root}/`))
					throw new Error("Only a file in the working folder can be sent. Copy it there first.");
				if (!info.size || info.size > MAX_UPLOAD_MIB * 2 ** 20)
					throw new Error(`Slack gets a file that is not empty, and has at most ${MAX_UPLOAD_MIB} MiB.`);
				const file = Buffer.from(unwrap(await env.readBinaryFile(info.path, signal)));
				await web.client.filesUploadV2({ channel_id: channel, thread_ts: thread, file, filename: basename(info.path) });
				return textResult("Sent.", {});
			},
		});

		api.registerTool({
			name: "schedule",
			description:
				"Set, list or remove this channel's reminders and recurring tasks. When one is due you get its prompt: a reminder in this thread, a recurring task in a new one.",
			parameters: {
				type: "object",
				properties: {
					action: { type: "string", enum: ["add", "list", "remove"] },
					prompt: { type: "string", description: "What to do then, in full" },
					inSeconds: { type: "number" },
					at: { type: "string", description: "ISO 8601, with an offset" },
					cron: { type: "string", description: "Five fields, for a recurring task" },
					timezone: { type: "string", description: "For cron, such as Europe/Paris" },
					id: { type: "string", description: "To remove" },
				},
				required: ["action"],
			},
			async execute(_id, { action, prompt, id, ...when }) {
				if (action === "remove") schedules.remove(channel, id);
				if (action !== "add")
					return textResult(schedules.of(channel).map(describe).join("\n") || "Nothing is scheduled.", {});
				if (!prompt?.trim()) throw new Error("Give the prompt to run.");
				return textResult(describe(schedules.add({ channel, thread, user: user(), prompt }, when)), {});
			},
		});
	};
