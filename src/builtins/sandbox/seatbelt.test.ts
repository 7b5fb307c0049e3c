// Only the text of the profile is tested: sandbox-exec exists on macOS alone.
import { expect, test } from "vitest";
import { seatbeltArguments } from "./seatbelt.ts";

const bounds = { writable: ['/w") (allow default'], readOnly: ["/w/.git/hooks"], hidden: ["/h/.ssh"], network: false };

test("paths are parameters, denials come after what they narrow, and the network is off", () => {
	const [, profile, ...parameters] = seatbeltArguments(bounds);
	expect(parameters.slice(0, 3)).toEqual(['-DP0=/w") (allow default', "-DP1=/w/.git/hooks", "-DP2=/h/.ssh"]);
	expect(profile).toContain(
		'(allow file-write* (subpath (param "P0")))\n(deny file-write* (subpath (param "P1")))\n(deny file-read* file-write* (subpath (param "P2")))',
	);
	expect(profile).not.toMatch(/allow default|network/);
	expect(seatbeltArguments({ ...bounds, network: true })[1]).toContain("(allow network-outbound");
});
