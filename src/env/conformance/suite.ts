import type { ExecutionEnv } from "../env.ts";
import { FILE_CASES } from "./file-cases.ts";
import { SHELL_CASES } from "./shell-cases.ts";

export interface ConformanceCase {
	name: string;
	/** Takes a new env whose `cwd` is an empty folder outside any repository, and cleans it up. Rejects on a fault. */
	run(env: ExecutionEnv): Promise<void>;
}

/** What every `ExecutionEnv` must do, for any test runner. `shell: false` leaves out what needs a POSIX shell. */
export function envConformanceCases({ shell = true }: { shell?: boolean } = {}): ConformanceCase[] {
	return Object.entries({ ...FILE_CASES, ...(shell && SHELL_CASES) }).map(([name, check]) => ({
		name,
		run: (env) => check(env).finally(() => env.cleanup()),
	}));
}
