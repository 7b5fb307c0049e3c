// The bounds as arguments of sandbox-exec, for macOS. In a profile, the last rule that matches decides.
import { ancestorsOf } from "../../env/paths.ts";
import type { Bounds } from "./bounds.ts";

/** The services that ordinary programs need. Launch Services and the keychain are not among them. */
const SERVICES = [
	"system.opendirectoryd.libinfo",
	"system.opendirectoryd.membership",
	"system.logger",
	"logd",
	"system.notification_center",
	"bsd.dirhelper",
	"FSEvents",
];
const NETWORK_SERVICES = [
	"SystemConfiguration.DNSConfiguration",
	"SystemConfiguration.configd",
	"networkd",
	"ocspd",
	"trustd.agent",
];

export function seatbeltArguments({ writable, readOnly, hidden, network }: Bounds): string[] {
	// Paths are passed as parameters, so that none is ever read as a rule.
	const paths: string[] = [];
	const each = (rule: string, filter: string, list: string[]): string[] =>
		list.map((path) => `(${rule} (${filter} (param "P${paths.push(path) - 1}")))`);
	const services = [...SERVICES, ...(network ? NETWORK_SERVICES : [])];
	const profile = [
		"(version 1)",
		"(deny default)",
		"(allow process-exec process-fork sysctl-read file-read* ipc-posix-sem ipc-posix-shm pseudo-tty)",
		"(allow signal (target same-sandbox))",
		"(allow process-info* (target same-sandbox))",
		`(allow mach-lookup ${services.map((name) => `(global-name "com.apple.${name}")`).join(" ")})`,
		'(allow file-write-data file-ioctl (regex #"^/dev/(null|zero|tty|ptmx|ttys[0-9]+|dtracehelper|fd/[0-9]+)$"))',
		...each("allow file-write*", "subpath", writable),
		...each("deny file-write*", "subpath", readOnly),
		...each("deny file-read* file-write*", "subpath", hidden),
		...each("deny file-write-unlink", "literal", [...new Set([...readOnly, ...hidden].flatMap(ancestorsOf))]),
		...(network
			? [
					'(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))',
					'(allow network-bind network-inbound (local ip "*:*"))',
					"(allow system-socket)",
				]
			: []),
	];
	return ["-p", profile.join("\n"), ...paths.map((path, i) => `-DP${i}=${path}`)];
}
