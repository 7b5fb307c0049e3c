// `reins/web-ui`. Importing it defines the elements.
import type { Backend } from "./backend.ts";
import { defineElements } from "./ui/elements.ts";

export { type HarnessOptions, harnessBackend } from "./backends/harness.ts";
export { type ServerOptions, serverBackend } from "./backends/server.ts";
export type { Backend };

/** It raises `sessionchange` when it has gone on to another session, as after a fork. */
export interface ReinsElement extends HTMLElement {
	backend: Backend | undefined;
	/** The id of the session that is shown. Default: that of a new one. */
	session: string;
}

declare global {
	interface HTMLElementTagNameMap {
		/** One session. */
		"reins-chat": ReinsElement;
		/** The same, beside the list of sessions. */
		"reins-app": ReinsElement;
	}
}

defineElements();
