// Shell commands that the user runs, beside the conversation.
import type { ExecutionEnv } from "../env/env.ts";
import { MemoryExecutionEnv } from "../env/memory-env.ts";
import type { BashOperations } from "../extensions/events.ts";

export interface ExecuteBashOptions {
	/** The model never sees it. */
	excludeFromContext?: boolean;
	/** Put on each `bash_execution_update`. */
	id?: string;
	operations?: BashOperations;
}
