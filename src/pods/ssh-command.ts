// The ssh command that a GPU provider hands out, as a host and its options.
import { ConfigError } from "../config/errors.ts";
import { resolveUserPath } from "../config/folders.ts";
import { splitArguments } from "../harness/resources/templates.ts";

const TAKES_VALUE = "BbcDEeFIiJLlmOoPpQRSWw";
/** Forwardings, terminals and the like belong to one login, not to the way to the host. */
const LEFT_OUT = "DLRWOSMNTtfn";
const FILES = "iF";

export function parseSshCommand(command: string): { host: string; sshArgs: string[] } {
	const words = splitArguments(command.trim().replace(/^\$\s+/, ""));
	if (/^(.*\/)?ssh$/i.test(words[0] ?? "")) words.shift();
	const [hosts, sshArgs]: [string[], string[]] = [[], []];
	for (let word = words.shift(); word !== undefined; word = words.shift()) {
		if (!word.startsWith("-")) hosts.push(word);
		else {
			const letters = [...word.slice(1)];
			for (let letter = letters.shift(); letter && letter !== "-"; letter = letters.shift()) {
				const value = TAKES_VALUE.includes(letter) ? letters.splice(0).join("") || words.shift() : "";
				if (value === undefined) throw new ConfigError(`The option -${letter} of the ssh command has no value.`);
				if (!LEFT_OUT.includes(letter))
					sshArgs.push(`-${letter}`, ...(value ? [FILES.includes(letter) ? resolveUserPath(value) : value] : []));
			}
		}
	}
	const [host] = hosts;
	if (!host || hosts.length > 1)
		throw new ConfigError(
			'Give the ssh command that logs in, and nothing after it, as in "ssh -p 2222 root@203.0.113.5".',
		);
	return { host, sshArgs };
}
