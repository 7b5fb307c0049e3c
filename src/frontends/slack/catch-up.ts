// Slack does not keep events for a bot that is away, so what it missed is read from the channels.
import { CATCH_UP_MS, DAY_MS, type ThreadRecord } from "./state.ts";
import type { SlackMessage, SlackWeb } from "./web.ts";

const asTs = (ms: number): string => (ms / 1000).toFixed(6);

/** The messages since a time, oldest first. Replies are found in the bot's recent threads, and in those begun up to a day before. */
export async function messagesSince(web: SlackWeb, sinceMs: number, threads: ThreadRecord[]): Promise<SlackMessage[]> {
	const oldest = asTs(sinceMs);
	const isNew = (ts: string | undefined): boolean => Number(ts) > Number(oldest);
	const types = "public_channel,private_channel,im,mpim";
	const found: SlackMessage[] = [];
	for (const { id: channel, is_im } of await web.list<{ id: string; is_im?: boolean }>(
		"users.conversations",
		"channels",
		{ types, exclude_archived: true },
	)) {
		const read = async (method: string, args: object): Promise<SlackMessage[]> => {
			try {
				return await web.list(method, "messages", { channel, ...args });
			} catch (error) {
				// A thread that was deleted, or a channel that is closed to the bot, must not hide the others.
				if ((error as { code?: string }).code === "slack_webapi_platform_error") return [];
				throw error;
			}
		};
		const messages = await read("conversations.history", { oldest: asTs(sinceMs - DAY_MS) });
		const listed = new Set(messages.map(({ ts }) => ts));
		const ours = threads.filter(
			(each) => each.channel === channel && !listed.has(each.ts) && each.activeAt > Date.now() - CATCH_UP_MS,
		);
		for (const { ts } of [...messages.filter(({ latest_reply }) => isNew(latest_reply)), ...ours]) {
			messages.push(...(await read("conversations.replies", { ts, oldest })));
		}
		found.push(
			...messages
				.filter(({ ts }) => isNew(ts))
				.map((message) => ({ ...message, channel, channel_type: is_im ? "im" : "channel" })),
		);
	}
	return found.sort((a, b) => Number(a.ts) - Number(b.ts));
}
