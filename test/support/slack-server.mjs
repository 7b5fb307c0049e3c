// A stand-in for Slack on loopback, after its documented Web API and Socket Mode protocol: tokens, envelopes and
// their acknowledgements, `disconnect`, pings, paging, rate limits, and the limits on a message.
import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { WebSocketServer } from "ws";

export const BOT = "UBOT";
export const TOKENS = { SLACK_APP_TOKEN: "xapp-1-test", SLACK_BOT_TOKEN: "xoxb-test" };
const PAGE = 2;

function faultOf({ text = "", blocks = "[]" }) {
	const parsed = JSON.parse(blocks);
	if (text.length > 4000) return "msg_too_long";
	if (!text && !parsed.length) return "no_text";
	const isBad = ({ text, elements = [] }) =>
		text?.text.length > 3000 || elements.length > 25 || elements.some((button) => button.text.text.length > 75);
	return parsed.length > 50 || parsed.some(isBad) ? "invalid_blocks" : undefined;
}

export async function startSlack() {
	const [messages, calls, uploads, acks, sockets, stored] = [[], [], [], new Map(), [], new Map()];
	/** By method: answers that are given first, one for each call. */
	const faults = {};
	let [lastTime, envelopes] = [0, 0];
	const newTs = () => {
		lastTime = Math.max(lastTime + 1e-4, Date.now() / 1000 + 1e-3);
		return lastTime.toFixed(6);
	};
	const paged = (field, items, { cursor }) => {
		const start = Number(cursor || 0);
		return {
			[field]: items.slice(start, start + PAGE),
			response_metadata: { next_cursor: start + PAGE < items.length ? String(start + PAGE) : "" },
		};
	};
	const shown = ({ channel: _channel, channel_type: _type, metadata, ...message }, { include_all_metadata }) => ({
		...message,
		latest_reply: messages.findLast(({ thread_ts }) => thread_ts === message.ts)?.ts,
		metadata: include_all_metadata === "true" ? metadata : undefined,
	});
	const contentOf = ({ text, blocks, metadata }) => ({
		text,
		blocks: JSON.parse(blocks ?? "[]"),
		...(metadata && { metadata: JSON.parse(metadata) }),
	});

	const methods = {
		"auth.test": () => ({ user_id: BOT, user: "reins", team: "Test" }),
		"apps.connections.open": () => ({ url: `${url.replace("http", "ws")}/link` }),
		"chat.postEphemeral": () => ({ message_ts: newTs() }),
		"chat.postMessage"(args) {
			if (faultOf(args)) return { error: faultOf(args) };
			const message = {
				type: "message",
				channel: args.channel,
				ts: newTs(),
				thread_ts: args.thread_ts,
				user: BOT,
				bot_id: "BBOT",
				...contentOf(args),
			};
			messages.push(message);
			slack.deliver(message);
			return { ts: message.ts, channel: args.channel };
		},
		"chat.update"(args) {
			const message = messages.find(({ ts, channel }) => ts === args.ts && channel === args.channel);
			if (!message || faultOf(args)) return { error: faultOf(args) ?? "message_not_found" };
			Object.assign(message, contentOf(args));
			slack.deliver({ type: "message", subtype: "message_changed", channel: args.channel, ts: newTs(), message });
			return { ts: args.ts };
		},
		"users.conversations": (args) =>
			paged(
				"channels",
				["CQUIET", "CIDLE", "CONE", "CTWO", "DONE"].map((id) => ({ id, is_im: id[0] === "D" })),
				args,
			),
		"conversations.history"(args) {
			const found = messages.filter(
				({ channel, ts, thread_ts }) => channel === args.channel && !thread_ts && Number(ts) > Number(args.oldest ?? 0),
			);
			return paged("messages", found.map((message) => shown(message, args)).reverse(), args);
		},
		"conversations.replies"(args) {
			const found = messages.filter(
				({ ts, thread_ts }) => ts === args.ts || (thread_ts === args.ts && Number(ts) > Number(args.oldest ?? 0)),
			);
			return found.length
				? paged(
						"messages",
						found.map((message) => shown(message, args)),
						args,
					)
				: { error: "thread_not_found" };
		},
		"files.getUploadURLExternal": ({ filename }) => ({
			upload_url: `${url}/upload/${uploads.push({ filename }) - 1}`,
			file_id: `F${uploads.length - 1}`,
		}),
		"files.completeUploadExternal"({ files, ...place }) {
			for (const { id } of JSON.parse(files)) Object.assign(uploads[id.slice(1)], place);
			return { files: JSON.parse(files) };
		},
	};

	const server = createServer(async (request, response) => {
		const body = Buffer.concat(await request.toArray().catch(() => []));
		const [, kind, name] = request.url.split("/");
		const token = request.headers.authorization?.slice("Bearer ".length);
		if (kind === "files")
			return token === TOKENS.SLACK_BOT_TOKEN
				? response.end(stored.get(name))
				: response.writeHead(302, { location: "/signin" }).end();
		if (kind === "upload") return response.end(Object.assign(uploads[name], { body: body.toString() }) && "OK");
		const args = Object.fromEntries(new URLSearchParams(body.toString()));
		calls.push({ method: name, args, time: Date.now() });
		const fault = faults[name]?.shift();
		if (typeof fault === "number") return response.writeHead(fault, { "retry-after": "1" }).end();
		const isSignedIn = token === (name === "apps.connections.open" ? TOKENS.SLACK_APP_TOKEN : TOKENS.SLACK_BOT_TOKEN);
		const result =
			typeof fault === "string"
				? { error: fault }
				: isSignedIn
					? (methods[name]?.(args) ?? { error: "unknown_method" })
					: { error: "invalid_auth" };
		if (typeof fault === "function") await fault();
		response.setHeader("content-type", "application/json").end(JSON.stringify({ ok: !result.error, ...result }));
	});
	new WebSocketServer({ server }).on("connection", (socket) => {
		sockets.push(socket);
		const pings = setInterval(() => socket.isDead || socket.ping(), 2000);
		socket.on("close", () => clearInterval(pings)).on("error", () => {});
		socket.on("message", (data) => acks.set(JSON.parse(data).envelope_id, Date.now()));
		socket.send(JSON.stringify({ type: "hello", num_connections: 1 }));
	});
	await once(server.listen(0, "127.0.0.1"), "listening");
	const url = `http://127.0.0.1:${server.address().port}`;
	onTestFinished(() => {
		for (const socket of sockets) socket.terminate();
		server.close().closeAllConnections();
	});

	const live = () => sockets.filter(({ readyState, isDead }) => readyState === 1 && !isDead);
	function send(type, payload, retry_attempt = 0) {
		const envelope_id = `envelope-${++envelopes}`;
		live()
			.at(-1)
			?.send(JSON.stringify({ envelope_id, type, payload, accepts_response_payload: false, retry_attempt }));
		return envelope_id;
	}

	const slack = {
		apiUrl: `${url}/api/`,
		...{ messages, calls, uploads, acks, sockets, faults, live },
		deliver: (event, retry) => send("events_api", { type: "event_callback", event }, retry),
		/** A person posts. A mention reaches the app twice, as Slack sends it. */
		say(text, { channel = "CONE", user = "UANN", thread, heard = true, ...more } = {}) {
			const message = {
				type: "message",
				channel,
				channel_type: channel[0] === "D" ? "im" : "channel",
				user,
				text,
				ts: newTs(),
				thread_ts: thread,
				...more,
			};
			messages.push(message);
			if (heard) slack.deliver(message);
			if (heard && text.includes(`<@${BOT}>`)) slack.deliver({ ...message, type: "app_mention" });
			return message;
		},
		press(message, label, user = "UANN") {
			const { action_id } = message.blocks
				.flatMap(({ elements = [] }) => elements)
				.find(({ text }) => text.text.includes(label));
			send("interactive", {
				type: "block_actions",
				user: { id: user },
				channel: { id: message.channel },
				message,
				actions: [{ action_id }],
			});
		},
		file(name, content) {
			stored.set(String(stored.size), content);
			return { name, size: content.length, url_private_download: `${url}/files/${stored.size - 1}` };
		},
		/** What the bot has posted in the thread of a message. */
		repliesTo: ({ ts }) => messages.filter(({ thread_ts, user }) => thread_ts === ts && user === BOT),
	};
	return slack;
}
