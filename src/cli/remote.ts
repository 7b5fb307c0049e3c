// `--ssh`: the tools run on another host, and the session remembers which.
import { ConfigError } from "../config/errors.ts";
import type { ExecutionEnv } from "../env/env.ts";
import type { SessionManager } from "../log/session-manager.ts";

const REMOTE = "reins.ssh";

export async function connect(target: string): Promise<ExecutionEnv> {
	const { SshExecutionEnv } = await import("../env/node/ssh-env.ts");
	const connection = await SshExecutionEnv.connect(target);
	if (!connection.ok) throw new ConfigError(`--ssh: ${connection.error.message}`);
	return connection.value;
}

/** A conversation about another host's files must not go on with this machine's by a slip. A copy may. */
export function noteRemote(log: SessionManager, target: string | undefined, isCopy: boolean): void {
	const logged = log.findCustomEntry<{ target?: string }>(REMOTE)?.data?.target;
	if (logged === target) return;
	if (logged && !target && !isCopy) {
		const ways = `Add --ssh ${JSON.stringify(logged)}, or go on with this machine's files in a copy: reins --fork ${JSON.stringify(log.getSessionFile())}`;
		throw new ConfigError(`This session ran on another host. ${ways}`);
	}
	log.appendCustomEntry(REMOTE, { target });
}
