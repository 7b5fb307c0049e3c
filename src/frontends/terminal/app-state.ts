import type { AgentSession } from "../../session/agent-session.ts";
import type { AgentSessionRuntime } from "../../session/runtime.ts";
import type { PromptEditor } from "./input/prompt-editor.ts";
import type { Stage } from "./stage.ts";
import type { Transcript } from "./transcript.ts";
import type { Activity } from "./views/activity.ts";
import type { Footer } from "./views/footer.ts";

/** The interactive mode, as its keys, commands and extensions see it. */
export interface App {
	readonly stage: Stage;
	readonly runtime: AgentSessionRuntime;
	readonly session: AgentSession;
	readonly editor: PromptEditor;
	readonly activity: Activity;
	readonly footer: Footer;
	/** Resolves once there is a transcript. Input waits for it. */
	transcript(): Promise<Transcript>;
	/** Follows the settings as they are now, and draws the transcript anew if they change its look. */
	applySettings(): void;
	/** Draws everything anew, after a change of its look that the user asked for. */
	redraw(): void;
	quit(status?: number): void;
}
