import type { ExecutionEnv } from "./env.ts";

/** An environment with some of its methods replaced. */
export function overlay(env: ExecutionEnv, changes: Partial<ExecutionEnv>): ExecutionEnv {
	return new Proxy(env, {
		get(_, name: keyof ExecutionEnv) {
			const member = changes[name] ?? env[name];
			return typeof member === "function" ? member.bind(env) : member;
		},
	});
}
