// What the command and the root export pass down to a session.
import { BUILTINS } from "./builtins/index.ts";
import type { Supplies } from "./session/resources/resource-loader.ts";

/** `root` loads the module `reins`, which this file cannot import without making a circle. */
export function suppliesWith(root: () => Promise<unknown>): Supplies {
	return {
		builtins: BUILTINS,
		modules: {
			reins: root,
			"reins/ai": () => import("./ai/index.ts"),
			"reins/agent": () => import("./agent/index.ts"),
			"reins/harness": () => import("./harness/index.ts"),
			"reins/node": () => import("./node.ts"),
			"reins/tui": () => import("./tui/index.ts"),
			typebox: () => import("typebox"),
		},
	};
}
