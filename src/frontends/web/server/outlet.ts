// The stream of changes to one page. Writing never waits, and a page that falls behind is dropped: it connects
// again, and catches up from a snapshot.
import { HEARTBEAT_MS } from "../backend.ts";

/** Beyond room for two of its largest changes: a snapshot may be full of images. */
const MAX_BACKLOG_BYTES = 4 * 2 ** 20;

export class Outlet {
	readonly body: ReadableStream<Uint8Array>;
	readonly #drop: () => void;
	#controller!: ReadableStreamDefaultController<Uint8Array>;
	#largest = 0;
	#isClosed = false;
	readonly #heartbeat = setInterval(() => this.#write(":\n\n"), HEARTBEAT_MS);

	/** `drop` ends the connection. */
	constructor(drop: () => void) {
		this.#drop = drop;
		this.body = new ReadableStream<Uint8Array>(
			{
				start: (controller) => {
					this.#controller = controller;
				},
				cancel: () => this.close(),
			},
			{ highWaterMark: 0, size: (bytes) => bytes.length },
		);
	}

	readonly send = (json: string): void => this.#write(`data: ${json}\n\n`);

	close(): void {
		this.#isClosed = true;
		clearInterval(this.#heartbeat);
	}

	#write(text: string): void {
		if (this.#isClosed) return;
		const bytes = Buffer.from(text);
		this.#largest = Math.max(this.#largest, bytes.length);
		this.#controller.enqueue(bytes);
		if (-(this.#controller.desiredSize ?? 0) <= MAX_BACKLOG_BYTES + 2 * this.#largest) return;
		this.close();
		this.#drop();
	}
}
