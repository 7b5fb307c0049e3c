import { type AgentTool, type AgentToolResult, defineTool } from "../agent/tool.ts";
import type { ExecutionEnv } from "../env/env.ts";
import { CommandOutput } from "./command-output.ts";
import { textResult, withNotes } from "./result.ts";
import { capture } from "./shell-command.ts";
import { formatSize, type TruncationResult } from "./truncate.ts";

export interface BashToolOptions {
	/** Shell code that runs before each command. */
	commandPrefix?: string;
	/** For a call that names no time. Default: 600. */
	timeoutSeconds?: number;
	/** Asked before each command for variables to add. */
	env?: () => Record<string, string>;
}

export interface BashToolDetails {
	truncation?: TruncationResult;
	fullOutputPath?: string;
	fullOutputError?: string;
}

const parameters = {
	type: "object",
	properties: {
		command: { type: "string" },
		timeout: { type: "number", minimum: 0, description: "In seconds" },
	},
	required: ["command"],
} as const;

const UPDATE_INTERVAL_MS = 100;

function report(output: CommandOutput, ending?: string): AgentToolResult<BashToolDetails> {
	const { shown, fullOutputPath, fullOutputError } = output;
	const part = shown.lastLinePartial
		? `${formatSize(shown.outputBytes)} of the last line`
		: `${shown.outputLines} lines`;
	const text = withNotes(shown.content, [
		shown.truncated && `Only the last ${part} of ${shown.totalLines}.`,
		fullOutputPath && `The output is saved in ${fullOutputPath}`,
		fullOutputError,
	]);
	const truncation = shown.truncated ? shown : undefined;
	return textResult(withNotes(text, [ending]), { truncation, fullOutputPath, fullOutputError });
}

export function createBashTool(
	env: ExecutionEnv,
	{ commandPrefix, timeoutSeconds = 600, env: variables }: BashToolOptions = {},
): AgentTool<typeof parameters, BashToolDetails> {
	return defineTool({
		name: "bash",
		label: "bash",
		description: `Run a command in a new shell in the working folder, with no terminal or input. Shows the last 2000 lines or 50 KiB of output. The default timeout is ${timeoutSeconds} s.`,
		parameters,
		async execute(_id, { command, timeout }, signal, onUpdate) {
			const output = new CommandOutput(env);
			let timer: ReturnType<typeof setTimeout> | undefined;
			const update = (): void => {
				timer = undefined;
				onUpdate?.(report(output));
			};
			const result = await capture(env, commandPrefix ? `${commandPrefix}\n${command}` : command, output, {
				signal,
				timeoutMs: (timeout || timeoutSeconds) * 1000,
				env: variables?.(),
				onOutput: () => {
					timer ??= onUpdate && setTimeout(update, UPDATE_INTERVAL_MS);
				},
			});
			clearTimeout(timer);
			if (!result.ok) {
				const setting = timeout ? "" : " That is the default (shellTimeoutSeconds).";
				const advice = result.error.code === "timeout" ? `${setting} If it needs longer, give a larger timeout.` : "";
				return { ...report(output, result.error.message + advice), isError: true };
			}
			const { exitCode } = result.value;
			if (exitCode !== 0) return { ...report(output, `Exit code ${exitCode}.`), isError: true };
			return report(output, output.shown.content.trim() ? undefined : "No output.");
		},
	});
}
