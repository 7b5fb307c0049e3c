import { type ParseArgsConfig, parseArgs } from "node:util";
import { ConfigError } from "../../config/errors.ts";
import { didYouMean } from "../../config/suggest.ts";

type Options = NonNullable<ParseArgsConfig["options"]>;
type Parsed<T extends Options> = ReturnType<typeof parseArgs<{ options: T; allowPositionals: true }>>;

/** Reads the arguments of a subcommand. Wrong ones give a `ConfigError` that points to its help. */
export function parseOptions<T extends Options>(command: string, args: string[], options: T): Parsed<T> {
	try {
		return parseArgs({ args, options, allowPositionals: true });
	} catch (error) {
		const [problem = ""] = (error as Error).message.split(/\.\s/);
		const unknown = problem.match(/^Unknown option '(.*)'/)?.[1];
		const names = Object.keys(options).map((name) => `--${name}`);
		throw new ConfigError(`${problem}.${unknown ? didYouMean(unknown, names) : ""} See \`reins ${command} --help\`.`);
	}
}

/** For a subcommand that runs sessions: the arguments that are not its own are the sessions'. */
export function takeOptions<T extends Options>(
	command: string,
	args: string[],
	options: T,
): Parsed<T> & { rest: string[] } {
	const [own, rest]: [string[], string[]] = [[], []];
	for (let index = 0; index < args.length; index++) {
		const word = args[index] as string;
		const option = Object.entries(options).find(
			([name, { short }]) => word.split("=")[0] === `--${name}` || word === `-${short}`,
		)?.[1];
		(option ? own : rest).push(word);
		if (option?.type === "string" && !word.includes("=")) own.push(...args.slice(index + 1, ++index + 1));
	}
	return { ...parseOptions(command, own, options), rest };
}
