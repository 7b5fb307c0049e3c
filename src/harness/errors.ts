/** A call that the harness cannot take. A run that fails is not one of these: it ends with an error reply. */
export class AgentHarnessError extends Error {
	override name = "AgentHarnessError";
	readonly code: "busy" | "closed" | "no_model" | "invalid_argument" | "aborted" | "compaction" | "branch_summary";

	constructor(code: AgentHarnessError["code"], message: string = code) {
		super(message);
		this.code = code;
	}
}
