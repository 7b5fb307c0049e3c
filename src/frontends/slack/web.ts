// Slack's Web API, as the bot uses it. The SDK waits out rate limits and retries passing faults.
import type { KnownBlock, WebClient } from "@slack/web-api";
import { messageOf } from "../../ai/failure.ts";
import type { SlackFile } from "./state.ts";

/** With these, Slack makes no mention of an @word, and fetches no address that a model wrote. */
const AS_WRITTEN = { parse: "none", link_names: false } as const;
const DOWNLOAD_TIMEOUT_MS = 120_000;

export interface SlackMessage {
	type?: string;
	subtype?: string;
	ts?: string;
	thread_ts?: string;
	latest_reply?: string;
	channel?: string;
	channel_type?: string;
	user?: string;
	bot_id?: string;
	text?: string;
	files?: SlackFile[];
	metadata?: { event_payload?: { id?: string } };
}

export const errorCodeOf = (error: unknown): string =>
	(error as { data?: { error?: string } })?.data?.error ?? messageOf(error);

export class SlackWeb {
	readonly client: WebClient;
	readonly log: (message: string) => void;

	constructor(client: WebClient, log: (message: string) => void) {
		this.client = client;
		this.log = log;
	}

	/** Gives the message's `ts`, or undefined if Slack refused it. `id` is how `postedIn` knows it again. */
	async post(
		channel: string,
		thread: string | undefined,
		text: string,
		{ blocks, id }: { blocks?: KnownBlock[]; id?: string } = {},
	): Promise<string | undefined> {
		const metadata = id ? { event_type: "reins_message", event_payload: { id } } : undefined;
		const message = {
			channel,
			thread_ts: thread,
			text,
			blocks,
			metadata,
			unfurl_links: false,
			unfurl_media: false,
			...AS_WRITTEN,
		};
		return (await this.attempt("post a message", () => this.client.chat.postMessage(message)))?.ts;
	}

	async update(channel: string, ts: string, text: string): Promise<void> {
		await this.attempt("update a message", () =>
			this.client.chat.update({ channel, ts, text, blocks: [], ...AS_WRITTEN }),
		);
	}

	/** Only that user sees it. */
	async whisper(channel: string, thread: string | undefined, user: string, text: string): Promise<void> {
		await this.attempt("post a notice", () =>
			this.client.chat.postEphemeral({ channel, thread_ts: thread, user, text }),
		);
	}

	/** All pages of a method's list. */
	async list<T>(method: string, field: "messages" | "channels", args: Record<string, unknown>): Promise<T[]> {
		const items: T[] = [];
		for await (const page of this.client.paginate(method, { ...args, limit: 200 }))
			items.push(...((page as unknown as Record<string, T[]>)[field] ?? []));
		return items;
	}

	/** The ids of what the bot has posted in a thread. */
	async postedIn(channel: string, ts: string): Promise<Set<string | undefined>> {
		const read = (): Promise<SlackMessage[]> =>
			this.list("conversations.replies", "messages", { channel, ts, include_all_metadata: true });
		return new Set((await this.attempt("read a thread", read))?.map(({ metadata }) => metadata?.event_payload?.id));
	}

	/** The token goes to Slack's own hosts and to no other, whatever address an event names. */
	async download({ url_private_download: address = "", size = 0 }: SlackFile, limitMiB: number): Promise<Uint8Array> {
		const url = URL.canParse(address) ? new URL(address) : undefined;
		const isSlack =
			url?.origin === new URL(this.client.slackApiUrl).origin ||
			(url?.protocol === "https:" && url.hostname.endsWith(".slack.com"));
		if (!url || !isSlack) throw new Error("it is not stored in Slack");
		if (size > limitMiB * 2 ** 20) throw new Error(`it is over the limit of ${limitMiB} MiB (limits.inputMiB)`);
		const headers = { authorization: `Bearer ${this.client.token}` };
		const response = await fetch(url, {
			headers,
			redirect: "manual",
			signal: AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS),
		});
		if (!response.ok) throw new Error(`Slack answered ${response.status}; the app needs the scope files:read`);
		return new Uint8Array(await response.arrayBuffer());
	}

	/** A refusal by Slack is logged, and ends nothing. */
	async attempt<T>(what: string, call: () => Promise<T>): Promise<T | undefined> {
		try {
			return await call();
		} catch (error) {
			return void this.log(`Could not ${what}: ${errorCodeOf(error)}`);
		}
	}
}
