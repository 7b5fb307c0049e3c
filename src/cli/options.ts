// What each subcommand takes: one table for reading its arguments and for the shells' completions.
import type { ParseArgsConfig } from "node:util";
import { TEMPORAL_OPTIONS } from "../batch/temporal/connection.ts";

export interface Syntax {
	options: NonNullable<ParseArgsConfig["options"]>;
	/** What its first argument can be. */
	words?: readonly string[];
	/** It also takes the flags of a session. */
	runsSessions?: boolean;
}

const flag = { type: "boolean" } as const;
const text = { type: "string" } as const;
const texts = { ...text, multiple: true } as const;
const help = { ...flag, short: "h" } as const;
const approve = { ...flag, short: "a" } as const;
const local = { ...flag, short: "l" } as const;
const OF_A_PACKAGE = { options: { help, approve, local } } as const;

export const SYNTAX = {
	auth: {
		words: ["login", "logout", "check", "print-api-key", "print-bearer-token"],
		options: {
			...{ help, provider: text, model: text, "api-key": flag, "no-browser": flag },
			...{ json: flag, credentials: flag, "no-refresh": flag, "min-expiry": text },
		},
	},
	batch: {
		runsSessions: true,
		options: {
			help,
			jobs: text,
			...TEMPORAL_OPTIONS,
			out: text,
			repeat: text,
			budget: text,
			heartbeat: text,
			model: texts,
		},
	},
	worker: { runsSessions: true, options: { help, jobs: text, ...TEMPORAL_OPTIONS, dir: text } },
	doctor: { options: { help } },
	mcp: {
		words: ["add", "remove", "list", "login", "logout"],
		options: {
			...{ help, local, json: flag, "no-browser": flag, timeout: text, description: text, exposure: text },
			...{ env: texts, cwd: text, url: text, header: texts, "bearer-token-env-var": text },
			...{ "oauth-client-id": text, "oauth-client-secret": text, "oauth-client-name": text },
			...{ "oauth-callback-port": text, "oauth-client-registration": text },
		},
	},
	pods: {
		words: ["add", "setup", "start", "list", "logs", "stop", "shell", "remove"],
		options: { help, follow: { ...flag, short: "f" }, pod: text, name: text, engine: text, gpus: text, timeout: text },
	},
	slack: {
		runsSessions: true,
		options: { help, manifest: flag, allow: texts, dir: text, "no-sandbox": flag, "api-url": text },
	},
	install: OF_A_PACKAGE,
	remove: OF_A_PACKAGE,
	uninstall: OF_A_PACKAGE,
	list: { options: { help, approve } },
	update: {
		options: { help, approve, models: flag, source: text, extensions: flag, extension: texts, all: flag, self: flag },
	},
	config: { options: { help, approve, local, enable: texts, disable: texts } },
	import: { words: ["pi"], options: { help, from: text, yes: { ...flag, short: "y" } } },
	web: { runsSessions: true, options: { help, port: text, host: text, "allow-origin": texts, idle: text } },
	completions: { words: ["bash", "zsh", "fish"], options: { help } },
} as const satisfies Record<string, Syntax>;
