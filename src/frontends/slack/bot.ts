// Decides which of Slack's events are work, and hands each to its thread exactly once.
import { deferred } from "../../agent/waiting.ts";
import { messagesSince } from "./catch-up.ts";
import type { ConnectionListener, Envelope } from "./connection.ts";
import { escapeText, fromSlackText } from "./mrkdwn.ts";
import { Schedules } from "./schedules.ts";
import { CATCH_UP_MS, type Incoming, type Schedule } from "./state.ts";
import { Thread, type ThreadHost } from "./thread.ts";
import type { SlackMessage } from "./web.ts";

/** Covers a socket that was dead before it was known to be, and a clock that differs from Slack's. */
const OVERLAP_MS = 5 * 60_000;
const NOTE_INTERVAL_MS = 60_000;
const FROM_PEOPLE = [undefined, "file_share", "thread_broadcast"];
const NOT_ALLOWED = "You are not among the people who can command this bot. Its operator can add you.";

export interface BotOptions extends Omit<ThreadHost, "ready" | "schedules"> {
	botUserId: string;
	allowedUsers: readonly string[];
}

interface ButtonPress {
	user?: { id: string };
	channel?: { id: string };
	message?: SlackMessage;
	actions?: { action_id: string }[];
}

export class Bot implements ConnectionListener {
	readonly #host: BotOptions & ThreadHost;
	readonly #threads = new Map<string, Thread>();
	readonly #ready = deferred();
	/** `caught up`: every message up to now has been heard. */
	#hearing: "no" | "behind" | "catching up" | "caught up" = "no";
	#connections = 0;
	#notedAt = 0;
	#isFiring = false;

	constructor(options: BotOptions) {
		const { state, closing } = options;
		this.#host = { ...options, ready: this.#ready.promise, schedules: new Schedules(state) };
		for (const message of state.data.inbox) this.#threadOf(message.channel, message.thread).deliver(message);
		for (const { channel, ts, running } of Object.values(state.data.threads))
			if (running) this.#threadOf(channel, ts).recover();
		const timer = setInterval(() => this.#tick(), 1000);
		closing.addEventListener("abort", () => clearInterval(timer));
	}

	readonly log = (message: string): void => this.#host.web.log(message);

	/** An event is saved before it is acknowledged. If saving fails, Slack sends it again. */
	readonly onEnvelope = ({ type, body, ack }: Envelope): void =>
		void this.#host.web.attempt("take an event", async () => {
			const event = body?.event as SlackMessage | undefined;
			if (type === "interactive" && body?.type === "block_actions") this.#pressed(body);
			else if (type === "events_api" && (event?.type === "message" || event?.type === "app_mention")) this.#take(event);
			await ack();
		});

	onConnected(): void {
		this.#connections++;
		void this.#catchUp();
	}

	onLost(): void {
		this.#hearing = "no";
	}

	async #catchUp(): Promise<void> {
		const { state, web } = this.#host;
		const { firstStart, heardUntil, threads } = state.data;
		const connection = this.#connections;
		this.#hearing = "catching up";
		const since = Math.max(firstStart, heardUntil - OVERLAP_MS, Date.now() - CATCH_UP_MS);
		const done = await web.attempt("read what was missed", async () => {
			for (const message of await messagesSince(web, since, Object.values(threads))) this.#take(message);
			return true;
		});
		if (connection === this.#connections && this.#hearing === "catching up")
			this.#hearing = done ? "caught up" : "behind";
		this.#notedAt = Date.now();
		this.#ready.resolve();
	}

	#tick(): void {
		const { state, web, schedules } = this.#host;
		for (const [key, thread] of this.#threads)
			if (!thread.isBusy && !state.data.threads[key]?.running) this.#threads.delete(key);
		void web.attempt("keep to the schedule", async () => {
			if (Date.now() - this.#notedAt > NOTE_INTERVAL_MS) {
				this.#notedAt = Date.now();
				if (this.#hearing === "behind") void this.#catchUp();
				if (this.#hearing === "caught up") state.data.heardUntil = Date.now();
				state.save();
			}
			if (this.#isFiring || this.#hearing === "no") return;
			this.#isFiring = true;
			try {
				for (const schedule of schedules.due()) await this.#fire(schedule);
			} finally {
				this.#isFiring = false;
			}
		});
	}

	async #fire(schedule: Schedule): Promise<void> {
		const { web, state, schedules, allowedUsers } = this.#host;
		const { id, channel, user, prompt, cron, dueAt } = schedule;
		const heading = `:alarm_clock: ${escapeText(prompt.slice(0, 300).toWellFormed())}`;
		const thread = !allowedUsers.includes(user)
			? undefined
			: cron
				? await web.post(channel, undefined, heading)
				: schedule.thread;
		schedules.advance(schedule);
		const text = `The task ${id}, which you scheduled for ${new Date(dueAt).toISOString()}, is due: ${prompt}`;
		if (thread) this.#accept({ id: `${id}-${dueAt}`, channel, thread, user, text });
		else state.save();
	}

	#take({ type, subtype, ts, thread_ts, channel, channel_type, user, bot_id, text = "", files }: SlackMessage): void {
		const { state, web, botUserId, allowedUsers } = this.#host;
		// Both ids become parts of paths.
		const isSound =
			/^[A-Z\d]+$/.test(channel ?? "") && [ts, thread_ts ?? ts].every((each) => /^\d+\.\d+$/.test(each ?? ""));
		if (!channel || !ts || !user || !isSound || bot_id || user === botUserId || !FROM_PEOPLE.includes(subtype)) return;
		const thread = thread_ts ?? ts;
		const isAddressed = type === "app_mention" || channel_type === "im" || text.includes(`<@${botUserId}`);
		const isAllowed = allowedUsers.includes(user);
		if (
			state.data.seen[`${channel}:${ts}`] ||
			!(isAddressed || (isAllowed && state.data.threads[`${channel}:${thread}`]))
		)
			return;
		state.data.seen[`${channel}:${ts}`] = Date.now();

		const typed = fromSlackText(text, botUserId);
		if (!isAllowed) void web.whisper(channel, thread_ts, user, NOT_ALLOWED);
		else if (/^stop[.!]*$/i.test(typed)) this.#stop(channel, thread_ts, user);
		else if (!this.#threads.get(`${channel}:${thread}`)?.dialogs.reply(typed, user)) {
			const attached = files?.map(({ name, size, url_private_download }) => ({ name, size, url_private_download }));
			this.#accept({ id: ts, channel, thread, user, text: typed, files: attached });
			return;
		}
		state.save();
	}

	#accept(message: Incoming): void {
		const { state } = this.#host;
		const thread = this.#threadOf(message.channel, message.thread);
		state.data.inbox.push(message);
		try {
			state.save();
		} finally {
			thread.deliver(message);
		}
	}

	/** Outside a thread, it stops every run in the channel. */
	#stop(channel: string, thread: string | undefined, user: string): void {
		const busy = [...this.#threads].filter(
			([key, { isBusy }]) => isBusy && (thread ? key === `${channel}:${thread}` : key.startsWith(`${channel}:`)),
		);
		for (const [, each] of busy) each.stop();
		if (!busy.length) void this.#host.web.whisper(channel, thread, user, "Nothing is running.");
	}

	#pressed({ user, channel, message, actions }: ButtonPress): void {
		const { web, allowedUsers } = this.#host;
		if (!user || !channel || !message?.ts || !actions?.[0]) return;
		const dialogs = this.#threads.get(`${channel.id}:${message.thread_ts}`)?.dialogs;
		const isAllowed = allowedUsers.includes(user.id);
		if (isAllowed && dialogs?.press(actions[0].action_id, user.id)) return;
		void web.whisper(
			channel.id,
			message.thread_ts,
			user.id,
			isAllowed ? "This question is no longer open." : NOT_ALLOWED,
		);
	}

	#threadOf(channel: string, ts: string): Thread {
		const [key, { threads }] = [`${channel}:${ts}`, this.#host.state.data];
		threads[key] ??= { channel, ts, user: "", activeAt: Date.now() };
		const thread = this.#threads.get(key) ?? new Thread(this.#host, threads[key]);
		this.#threads.set(key, thread);
		return thread;
	}
}
