import { ReinsApp } from "./app.ts";
import { ReinsChat } from "./chat.ts";
import { Composer } from "./composer.ts";
import { Panel } from "./panel.ts";
import { Transcript } from "./transcript.ts";

const ELEMENTS = {
	"reins-transcript": Transcript,
	"reins-composer": Composer,
	"reins-panel": Panel,
	"reins-chat": ReinsChat,
	"reins-app": ReinsApp,
};

export function defineElements(): void {
	for (const [name, element] of Object.entries(ELEMENTS))
		if (!customElements.get(name)) customElements.define(name, element);
}
